package timeline

import (
	"cmp"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/rank"
)

const keptGaps = 3

// Gap is an unbroken stretch of one owner's time in "other".
type Gap struct {
	At, Length time.Duration
	Inside     string // the owner
	After      string // the stage or call that ended last, if any
	background bool   // nobody waited for it
}

// gapFinder joins the pieces of "other" as they come, and keeps the longest gaps.
type gapFinder struct {
	*Timeline
	gap Gap
}

func (f *gapFinder) extend(piece Gap) {
	if piece.background {
		f.Background += piece.Length
		return
	}
	if piece.At == f.gap.At+f.gap.Length && piece.Inside == f.gap.Inside {
		f.gap.Length += piece.Length
		return
	}
	f.close()
	f.gap = piece
}

func (f *gapFinder) close() {
	if f.gap.Length > 0 {
		f.Gaps = rank.Keep(f.Gaps, f.gap, keptGaps, func(a, b Gap) int {
			return cmp.Or(cmp.Compare(b.Length, a.Length), cmp.Compare(a.At, b.At))
		})
	}
}
