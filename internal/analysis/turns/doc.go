// Package turns says what a turn is: one piece of work that someone waits for.
//
// It has five definitions, since each user of the word has other evidence to go by.
//
//	who asks          a turn is                                       file
//	----------------  ----------------------------------------------  ----------
//	a report          a trace that holds a call or a stage            trace.go
//	a report of run   the work that one prompt led to                 command.go
//	--trace ID        the turn that this trace is part of             select.go
//	watch             the last to begin of those that are under way   current.go
//	the connector     one trace, once its root has come               pending.go
//
// [Find] applies the first or the second to a repaired tree. The other three choose which
// spans to give it, and that is where they can disagree with a report:
//
//   - Calls with no parent span are each a trace. A report, --trace and watch make one
//     turn of them all. The connector makes a turn of each.
//   - Under stagebar run, a prompt can have many traces. A report, --trace and watch join
//     them. The connector sees one trace at a time, and splits only the command's own.
//   - A trace with no turn in it, or with several, is taken whole by --trace.
//   - Watch forgets old spans, so it may see only the end of a long turn.
package turns
