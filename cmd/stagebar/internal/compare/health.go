package compare

import (
	"fmt"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/words"
)

// health counts what went wrong on a side. A broken agent is not a faster one.
type health struct {
	passes, withoutCalls, lost int64
	errors, unfinished         int64 // of calls, stages and passes
	// The rest is known only from spans.
	steps                     int64 // calls and stages
	failedPasses, interrupted int64
}

func healthOf(s runfolder.Summary) health {
	return health{
		passes: int64(max(s.Passes.Count, 1)), withoutCalls: int64(s.Passes.WithoutCalls), lost: s.Lost.Local.N(),
		errors:     max(int64(s.Passes.Errors), s.Wire.Errors.N()+s.Tool.Errors.N()),
		unfinished: max(int64(s.Passes.Unfinished), s.Wire.Unfinished.N()+s.Tool.Unfinished.N()),
	}
}

// count adds what only a pass's spans tell.
func (h *health) count(t *timeline.Timeline) {
	for _, n := range t.Nodes {
		switch {
		case n.Stage != work.NoStage:
			h.steps++
		case n.Has(span.Pass) && n.Has(span.Unfinished):
			h.interrupted++
		case n.Has(span.Pass) && n.Has(span.Failed):
			h.failedPasses++
		}
	}
}

func (h *health) add(other health) {
	h.passes += other.passes
	h.withoutCalls += other.withoutCalls
	h.lost += other.lost
	h.errors += other.errors
	h.unfinished += other.unfinished
	h.steps += other.steps
	h.failedPasses += other.failedPasses
	h.interrupted += other.interrupted
}

// brokenness returns why the new side's times say nothing about its speed.
func (d *Diff) brokenness() (reasons []string) {
	before, after := d.before.health, d.after.health
	vanished := func(where string, old, updated maybe.Int) {
		if old.N() > 0 && updated.Known() && updated.N() == 0 {
			reasons = append(reasons, fmt.Sprintf("the new side has no calls %s, where the old had some", where))
		}
	}
	// The sides may have different numbers of passes.
	moreInAPass := func(what string, old, updated int64) {
		if updated*before.passes > old*after.passes {
			reasons = append(reasons, fmt.Sprintf("the new side has more %s: %d in %s, against %d in %d",
				what, updated, words.Count(after.passes, "pass"), old, before.passes))
		}
	}
	moreThanChance := func(what string, old, updated int64) {
		if before.steps == 0 || after.steps == 0 {
			moreInAPass(what, old, updated)
		} else if isHigherRate(old, before.steps, updated, after.steps) {
			reasons = append(reasons, fmt.Sprintf("the new side has more %s: %d of %d, against %d of %d",
				what, updated, after.steps, old, before.steps))
		}
	}

	vanished("on the wire", d.Before.Wire.Calls, d.After.Wire.Calls)
	vanished("to tools", d.Before.Tool.Calls, d.After.Tool.Calls)
	if len(reasons) == 0 && d.Before.Wire.Calls.Known() {
		moreInAPass("passes with no calls", before.withoutCalls, after.withoutCalls)
	}
	if d.Unit == PerPass { // Equal work should fail equally.
		moreInAPass("errors", before.errors, after.errors)
	} else {
		moreInAPass("failed passes", before.failedPasses, after.failedPasses)
		moreThanChance("errors", before.errors-before.failedPasses, after.errors-after.failedPasses)
	}
	// An agent may exit while a side call is still open, which is a matter of luck.
	moreInAPass("unfinished passes", before.interrupted, after.interrupted)
	moreThanChance("unfinished calls", before.unfinished-before.interrupted, after.unfinished-after.interrupted)
	for _, side := range []*Side{d.before, d.after} {
		if side.health.lost > 0 {
			reasons = append(reasons, fmt.Sprintf("%s lost %s", side.name, words.Count(side.health.lost, "span")))
		}
	}
	return reasons
}

// isHigherRate reports whether the new share of bad steps is higher than chance explains.
// Half of them is too many even where they are too few to test.
func isHigherRate(oldBad, oldAll, newBad, newAll int64) bool {
	if newBad*oldAll <= oldBad*newAll {
		return false
	}
	if 2*newBad >= newAll && 2*oldBad < oldAll {
		return true
	}
	return stats.IsMoreFrequent(oldBad, oldAll, newBad, newAll)
}
