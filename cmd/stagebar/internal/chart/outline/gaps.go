package outline

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A gap gets a row from 1/gapShare of its turn's active time on, and from leastGap.
const (
	gapShare = 100
	leastGap = time.Millisecond
)

func newGap(owner string, during interval.Interval) *Row {
	return &Row{Interval: during, Kind: Gap, Name: owner, Stage: work.Other, Owner: owner, Call: tree.None}
}

// findEnds gives rows to the start-up and the shutdown of a command, which no span stands for.
func (o *Run) findEnds() {
	for _, owner := range []string{work.OwnerStartUp, work.OwnerShutdown} {
		if !slices.ContainsFunc(o.Owners, func(other timeline.Owner) bool { return other.Name == owner }) {
			continue
		}
		for _, during := range o.OtherTime(owner) {
			if turn := o.turnAt(during.Start); during.Length() >= int64(leastGap) {
				o.ends[turn+1] = append(o.ends[turn+1], newGap(owner, during))
			}
		}
	}
}

// gapsAmong returns a row for each stretch of a turn that no stage has.
func gapsAmong(rows []*Row, turn *timeline.Turn) (gaps []*Row) {
	var filled []interval.Interval
	for _, row := range rows {
		if row.Stage != work.NoStage {
			filled = append(filled, row.Interval)
		}
	}
	for _, during := range interval.Union(filled).Gaps(turn.Interval) {
		if during.Length() >= int64(max(turn.Active()/gapShare, leastGap)) {
			gaps = append(gaps, newGap(work.OwnerUnknown, during))
		}
	}
	return gaps
}
