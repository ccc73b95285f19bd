// Package runfolder reads and writes the run folder, and is the one place that
// knows its format.
//
// To write, a process claims the folder as a [Dir]. Spans go in as lines of
// trace.jsonl, and an analysed run as the tables, the report and the summary. The
// run before moves to earlier/. A file that stagebar did not write is never
// replaced, moved or removed.
//
// To read, [Sources] gives the files that hold an input's spans, and [ReadFolder]
// what the folder knows beside them.
package runfolder
