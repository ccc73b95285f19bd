// Package watch shows a run while it is being recorded. It follows the folder's
// trace.jsonl, keeps the recent spans, and draws them as a frame of text.
//
//	trace.jsonl --> follower --> recent --> summary (a timeline of them) --> frame
//
// [Logs] does the like for the logs that agents keep, with nothing wrapped.
//
// It only reads, and its cost does not grow with the length of the run.
package watch
