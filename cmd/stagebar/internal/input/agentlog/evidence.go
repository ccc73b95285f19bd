package agentlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A log stamps when a tool was asked for, and when its result came. Between the two lie its
// turn in the queue, a person's approval, hooks, and its own work:
//
//	asked      start             Began     End
//	  |-queue-|-approval or hook-|--work--|
//
// The best evidence says where the work began, in this order:
//
//  1. A record: a start of its own, or a logged length.
//  2. The agent's own clock, which stops while a dialog is open (clock.go).
//  3. A bound: a command cannot run past its timeout, and a read or an edit takes no time to
//     speak of. A call that is past its bound has waited, and keeps next to nothing.
//
// A call of which none of these tells keeps its time, and is marked as doubtful.

// Evidence is what a log says of a tool call, beside its two stamps.
type Evidence struct {
	Began int64         // when its own work began, by a record; 0 without one
	Limit time.Duration // how long that work can have taken; 0 for no limit
	// RaisedLimit is what a setting that the log does not show may have made of Limit; 0 if none can.
	RaisedLimit time.Duration
	Person      Person
	// Hooks are the names of those that ran around it. HasHooks says that time which was
	// not its own, nor a person's, can only have been a hook's.
	Hooks    []string
	HasHooks bool
	// Alongside says that it runs together with the like tools of its reply, and not after them.
	Alongside bool
}

// Person says whether a person was asked to approve a call.
type Person uint8

// What a log can say of that.
const (
	MaybeAsked  Person = iota
	SeldomAsked        // only a wait that is certain counts
	NotAsked
	Approved
	Declined
)

// settled is whose a call's time has been found to be.
type settled struct {
	start int64
	// Its work began somewhere between earliest and latest. begins is the verdict.
	earliest, latest, begins int64
	doubtful                 bool
	fixed                    bool // the agent's clock has had its say
}

const (
	// leastApproval is more than an agent takes to start a tool, and less than a person takes to answer.
	leastApproval = int64(1500 * time.Millisecond)
	// leastHook is that where nobody was asked.
	leastHook = int64(500 * time.Millisecond)
	// quickTool is what a call keeps where its own time is not known, but is little beside its wait.
	quickTool = int64(20 * time.Millisecond)
)

func (t *Turn) stageOf(call *Tool) work.Stage { return t.format.Tools.Stage(call.Name) }

func (t *Turn) startsSubAgent(call *Tool) bool {
	return call.AgentID != "" || slices.Contains(t.format.SubAgentTools, call.Name)
}

// settle goes by records and bounds, for a turn and its sub-agents.
func (t *Turn) settle() {
	for _, sub := range t.subAgents {
		sub.settle()
	}
	var reply *Reply
	var anyEnd, exclusiveEnd int64 // of the reply's earlier calls
	for _, call := range t.Tools {
		if call.reply != reply {
			reply, anyEnd, exclusiveEnd = call.reply, 0, 0
		}
		if call.End == 0 && reply != t.Replies[len(t.Replies)-1] { // The line of its result was lost.
			call.End = call.Asked
		}
		end, queued := cmp.Or(call.End, t.End), anyEnd
		if call.Alongside {
			queued = exclusiveEnd
		} else {
			exclusiveEnd = max(exclusiveEnd, end)
		}
		call.start, anyEnd = call.Asked, max(anyEnd, end)
		if queued <= end {
			call.start = max(call.start, min(queued, cmp.Or(call.Began, end)))
		}
		t.bound(call, max(end, call.start))
	}
}

func (t *Turn) bound(call *Tool, end int64) {
	stage, limit := t.stageOf(call), int64(call.Limit)
	if stage == work.Pack || stage == work.Apply {
		limit = cmp.Or(limit, leastApproval)
	}
	call.earliest, call.latest, call.begins = call.start, call.start, call.start
	switch {
	case stage == work.Wait, call.Polls && !command.IsShellTool(call.Name):
	case call.Began != 0:
		call.begins = min(max(call.Began, call.start), end)
		call.earliest, call.latest = call.begins, call.begins
	case t.startsSubAgent(call):
	case call.Person == Declined:
		call.earliest, call.latest, call.begins = end, end, end
	case end-call.start < leastApproval:
	case limit > 0 && end-call.start > limit:
		call.earliest, call.latest, call.begins = end-limit, end-quickTool, end-quickTool
	case call.Person == MaybeAsked, call.Person == Approved:
		call.latest, call.doubtful = end-quickTool, true
	}
}

// allowForRaisedLimit gives a call the time past its limit, where neither a person nor a hook can have had it.
func (call *Tool) allowForRaisedLimit() {
	switch {
	case call.RaisedLimit == 0:
	case call.Began != 0 && call.End-call.begins <= int64(call.RaisedLimit):
		call.Limit = call.RaisedLimit
	case call.Began == 0 && call.Person == NotAsked && !call.HasHooks && call.End != 0 &&
		call.End-call.start <= int64(call.RaisedLimit):
		call.earliest, call.latest, call.begins = call.start, call.start, call.start
	}
}

// isUntimed reports whether a call has kept none of a bound that is long enough to matter.
func (call *Tool) isUntimed() bool {
	const longestQuick = int64(10 * time.Second)
	return !call.doubtful && !call.fixed && call.latest-call.earliest > longestQuick && call.begins == call.latest
}

// wait returns the time before a call's work that was a person's.
func (call *Tool) wait() interval.Interval {
	wait := interval.Interval{Start: call.start, End: call.begins}
	isRecorded := call.Person == Approved || call.Person == Declined
	if call.Person == NotAsked || !isRecorded && wait.Length() < leastApproval && call.earliest == call.latest {
		wait.End = wait.Start
	}
	return wait
}

// partsOf returns the stretch of a call's span, and the parts of it that were not its own.
func (t *Turn) partsOf(call *Tool) (whole interval.Interval, parts []part) {
	whole = interval.Interval{Start: call.start, End: max(cmp.Or(call.End, t.End), call.start)}
	// takeAway gives time that was neither the call's nor a person's to whom it can have been.
	takeAway := func(during interval.Interval) bool {
		switch {
		case during.Length() > longestHook:
			parts = append(parts, part{during, work.OwnerIdle, ""})
		case call.HasHooks && during.Length() >= leastHook:
			parts = append(parts, part{during, work.OwnerHooks, cmp.Or(strings.Join(call.Hooks, " + "), "hook on "+call.Name)})
		default:
			return false
		}
		return true
	}
	if wait := call.wait(); wait.Length() > 0 {
		parts = append(parts, part{Interval: wait, owner: work.OwnerApproval})
	} else if !takeAway(interval.Interval{Start: call.start, End: call.begins}) {
		whole.Start = call.begins
	}
	stage, rest := t.stageOf(call), interval.Interval{Start: call.begins + quickTool, End: whole.End}
	isQuick := (stage == work.Pack || stage == work.Apply) && rest.Length() > leastHook
	switch {
	case call.Began == 0:
	case isQuick:
		takeAway(rest)
	case call.Limit > 0 && rest.Length() > int64(call.Limit)+leastApproval: // The machine slept while it ran.
		parts = append(parts, part{interval.Interval{Start: call.begins + int64(call.Limit), End: whole.End},
			work.OwnerIdle, ""})
	}
	return whole, parts
}

const (
	// longestSilence is more than a server lets a reply be silent, or an agent waits for it.
	longestSilence = int64(20 * time.Minute)
	// slowestToken is the pace of a very slow model, which may still be writing one long block.
	slowestToken = int64(200 * time.Millisecond)
)

// sleep returns the stretch of a reply in which the machine must have slept. It has no length if there is none.
func (r *Reply) sleep() interval.Interval {
	if r.silence.Length() > max(longestSilence, r.OutputTokens.N()*slowestToken) {
		return r.silence
	}
	return interval.Interval{}
}
