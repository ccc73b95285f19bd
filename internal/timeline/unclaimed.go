package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/rank"
	"github.com/stagebar/stagebar/internal/span"
)

const keptGaps = 3

// Holder is the time in no stage that spans of one name hold.
type Holder struct {
	Name string
	Time time.Duration
}

// Gap is an unbroken stretch of one span's time in no stage.
type Gap struct {
	At, Length time.Duration
	Inside     string // the innermost open span
	After      string // the stage or call that ended last, if any
}

type unclaimed struct {
	timeline  *Timeline
	lastOwner *span.Node
	byName    map[string]time.Duration
	gap       Gap
}

func newUnclaimed(t *Timeline) *unclaimed {
	return &unclaimed{timeline: t, byName: map[string]time.Duration{}}
}

func (u *unclaimed) add(holder *span.Node, from, to int64) {
	at, length := time.Duration(from-u.timeline.Start), time.Duration(to-from)
	if at != u.gap.At+u.gap.Length || holder.Label() != u.gap.Inside {
		u.closeGap()
		u.gap = Gap{At: at, Inside: holder.Label()}
		if u.lastOwner != nil {
			u.gap.After = u.lastOwner.Label()
		}
	}
	u.gap.Length += length
}

func (u *unclaimed) closeGap() {
	if u.gap.Length == 0 {
		return
	}
	u.byName[u.gap.Inside] += u.gap.Length
	u.timeline.Gaps = rank.Keep(u.timeline.Gaps, u.gap, keptGaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(b.Length, a.Length), cmp.Compare(a.At, b.At))
	})
}

func (u *unclaimed) finish() {
	u.closeGap()
	for name, length := range u.byName {
		u.timeline.Unclaimed = append(u.timeline.Unclaimed, Holder{name, length})
	}
	slices.SortFunc(u.timeline.Unclaimed, func(a, b Holder) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
}
