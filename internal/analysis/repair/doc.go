// Package repair works out what depends on a span's neighbours. The records of a
// run go in. A tree comes out in which each call is one node, with its true end,
// its attempt and its turn, so that the timeline has only to add up.
//
// Each repair is for something that real producers do, and has a file. None
// changes a record, since a live run is analysed again at every flush.
package repair
