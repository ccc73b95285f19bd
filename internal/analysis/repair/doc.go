// Package repair works out what a call is, where that depends on the spans around it. The
// records of a run go in. A tree comes out in which each call is one node, with its true
// end and under the call that it ran in.
//
// Each repair is for something that real producers do, and has a file. Its comment draws
// the case, and says what it needs and what it leaves true. In the drawings time runs to
// the right, and an indented name is a child of the one above.
//
// Every repair needs and leaves a tree in preorder, whose nodes have Start <= End. None
// changes a record, since a live run is analysed again at every flush. None makes a call
// of a node that is not one.
//
// [Apply] makes all the repairs but two. [LinkRetries] and [NoteInterruptions] have to wait until turns are found.
package repair
