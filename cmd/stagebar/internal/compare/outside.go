package compare

import (
	"maps"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Where turns are compared, the active time outside them must count too, and in such a way
// that more or fewer turns of equal speed change nothing:
//
//	|start-up|turn 1|..gap..|turn 2|..gap..|turn 3|shutdown|
//
// A gap recurs with the turns, so it goes to the turn before it. The last turn gets the
// average gap. The two ends come once, so on both sides each turn gets the same share of them.

// outside is a pass's active time that lies in no turn.
type outside struct {
	values map[measure]float64
	// ends is the share of it before the first turn and after the last, and gaps that after each turn.
	ends float64
	gaps []float64
}

func outsideOf(t *timeline.Timeline, whole sample, turns []sample) outside {
	o := outside{values: maps.Clone(whole.values), gaps: make([]float64, len(turns))}
	for _, turn := range turns {
		for m, value := range turn.values {
			o.values[m] -= value
		}
	}
	var intervals []interval.Interval
	var between float64
	reached := t.Turns[0].End
	for i, turn := range t.Turns {
		intervals = append(intervals, turn.Interval)
		if turn.Start > reached {
			o.gaps[i-1] = millis(turn.Start - reached)
			between += o.gaps[i-1]
		}
		reached = max(reached, turn.End)
	}
	// Turns that overlap add up to more than they cover.
	active := measure{timeKind, Active}
	total := max(o.values[active], whole.values[active]-millis(interval.Union(intervals).Length()))
	maps.DeleteFunc(o.values, func(m measure, value float64) bool { return value < leastChange || !isActive(m) })
	if total < leastChange {
		return outside{gaps: o.gaps}
	}
	o.values[active], o.values[measure{timeKind, Wall}] = total, total

	ends := whole.values[measure{timeKind, Wall}] - millis(reached-t.Turns[0].Start)
	o.ends = 1
	if between > 0 {
		o.ends = min(ends/total, 1)
		for i := range o.gaps {
			o.gaps[i] *= (1 - o.ends) / between
		}
		o.gaps[len(turns)-1] = (1 - o.ends) / float64(len(turns)-1)
	}
	return o
}

func millis(nanos int64) float64 { return words.Millis(time.Duration(nanos)) }

// isActive reports whether a measure adds up over a pass, and is no idle time or wait.
func isActive(m measure) bool {
	isPause := m == measure{timeKind, work.Idle.String()} || m == measure{timeKind, work.Wait.String()} ||
		m == measure{ownerKind, work.OwnerPerson}
	return !isPause && m.kind != tailKind
}

// turnsWithOutside returns the pass's turns, each with its share of the time outside them.
// The ends are shared as if there were that many turns.
func (p pass) turnsWithOutside(sharedBy int64) []sample {
	if len(p.outside.values) == 0 {
		return p.turns
	}
	turns := make([]sample, len(p.turns))
	for i, turn := range p.turns {
		turns[i] = sample{maps.Clone(turn.values), turn.complete}
		for m, value := range p.outside.values {
			turns[i].values[m] += value * (p.outside.gaps[i] + p.outside.ends/float64(sharedBy))
		}
	}
	return turns
}
