// Package runfolder reads and writes the run folder, and with the packages
// below it is the one place that knows its format. Package layout has the files' names,
// tables.go each table's columns, and summary.go summary.json. Package sheet reads a
// table as a spreadsheet may have saved it.
//
// To write, a process claims the folder as a [Dir]. Spans go in as lines of
// trace.jsonl, and an analysed run as the tables, the report and the summary. The
// run before moves to earlier/. A file that stagebar did not write is never
// replaced, moved or removed.
//
// To read, package saved gives the files that hold an input's spans, and what the
// folder knows beside them.
package runfolder
