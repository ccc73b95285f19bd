package agentlog

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/work"
)

// An agent's own clock for a turn stops while a dialog is open. So the time that passed, less what
// that clock says, is a total for a person's waits. What the known waits leave of it belongs to the
// doubtful calls. If it leaves nothing, their time was their own.
//
//	passed   |----------------------------------------|
//	worked   |-------|      |-----|          |--------|
//	calls            |-Edit-|     |-----Bash-----|           Edit is known, so the rest is Bash's

// clockError is how far that total may be off, from the rounding of the records.
const clockError = int64(2 * time.Second)

// settleByClock corrects the calls of a turn and of its sub-agents, which share its dialogs.
func (t *Turn) settleByClock() {
	for _, r := range t.readings {
		from := t.Start
		if r.resumed != 0 && r.at-r.resumed >= r.worked-clockError {
			from = r.resumed
		}
		if dialogs := r.at - from - r.worked; dialogs >= -clockError {
			t.shareDialogs(interval.Interval{Start: from, End: r.at}, dialogs)
		}
	}
}

// eachTool visits the calls of a turn and of its sub-agents, each with the turn that it is in.
func (t *Turn) eachTool(visit func(*Turn, *Tool)) {
	for _, call := range t.Tools {
		visit(t, call)
	}
	for _, sub := range t.subAgents {
		sub.eachTool(visit)
	}
}

func (t *Turn) shareDialogs(during interval.Interval, dialogs int64) {
	var known []interval.Interval
	var calls []*Tool
	unseen := false // a sub-agent whose log is missing may have had some of the dialogs
	t.eachTool(func(in *Turn, call *Tool) {
		switch {
		case call.start < during.Start || call.End == 0 || call.End > during.End:
		case in.stageOf(call) == work.Wait:
			known = append(known, interval.Interval{Start: call.start, End: call.End})
		default:
			known = append(known, call.wait())
			unseen = unseen || in.lacksSubAgent(call)
			if !call.fixed {
				calls, call.fixed = append(calls, call), true
			}
		}
	})
	left := dialogs - interval.Union(known).Length()
	switch {
	case dialogs < clockError/2:
		for _, call := range calls {
			call.doubtful = false
			if call.Person < NotAsked {
				call.Person = NotAsked
			}
		}
	case left < 0:
		giveBack(calls, -left)
	case !unseen || left < clockError:
		shareOut(calls, left)
	}
}

// giveBack is for waits that add up to too much. A call that was past its bound had kept next to
// nothing, and may have worked for as long as that bound.
func giveBack(calls []*Tool, excess int64) {
	var room int64
	for _, call := range calls {
		call.doubtful = false
		room += call.begins - call.earliest
	}
	if room == 0 {
		return
	}
	share := min(float64(excess)/float64(room), 1)
	for _, call := range calls {
		call.begins -= int64(share * float64(call.begins-call.earliest))
	}
}

// shareOut gives the dialogs that are left to the doubtful calls, by their lengths. That is
// exact for a single one, and near enough for each where it is nearly all of their time, or nearly none.
func shareOut(calls []*Tool, left int64) {
	calls = slices.DeleteFunc(calls, func(call *Tool) bool { return !call.doubtful })
	var room int64
	for _, call := range calls {
		room += call.latest - call.begins
	}
	if room == 0 {
		return
	}
	const near = 0.1
	share := min(float64(left)/float64(room), 1)
	for _, call := range calls {
		call.doubtful = len(calls) > 1 && left >= clockError && share > near && share < 1-near
		if left >= clockError/2 {
			call.begins += int64(share * float64(call.latest-call.begins))
		}
	}
}
