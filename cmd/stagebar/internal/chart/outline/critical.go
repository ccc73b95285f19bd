package outline

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// What held a turn up is its critical path. Go back from its end: whatever starts had waited for
// the last thing to end before it. Work beside that path could have been quicker to no effect.
//
//	model  |===|              |===|
//	a          |==============|        held it up
//	b          |-------|               did not
//
// Within a sub-agent, a call can only have waited for that sub-agent's own.
// A row is on the path only for the time in which no row under it is open. A wait, a poll or an
// inferred tool is on it only where no measured work goes on.

// piece is a stretch in which a row itself is at work.
type piece struct {
	interval.Interval
	row *Row
}

// placeRows notes where each row and those under it stand in an outline, and which sub-agent it is in.
func placeRows(rows []*Row) {
	for i, row := range rows {
		row.place, row.last = i, i
		if row.parent != nil {
			if row.group = row.parent.group; row.parent.Kind == SubAgent {
				row.group = row.parent
			}
		}
	}
	for _, row := range slices.Backward(rows) {
		if row.parent != nil {
			row.parent.last = max(row.parent.last, row.last)
		}
	}
}

func markHeld(rows []*Row) {
	placeRows(rows)
	pieces := piecesOf(rows)
	if len(pieces) == 0 {
		return
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.End, b.End) })
	cursor, slop := pieces[len(pieces)-1].End, int64(0)
	var within *Row // the sub-agent that the path is in
	for _, p := range slices.Backward(pieces) {
		if within != nil && cursor > within.Start && (p.row.place < within.place || p.row.place > within.last) {
			continue
		}
		// A tool may start just before the reply that asked for it has ended.
		overrun := p.End - cursor
		if p.Start < cursor && overrun <= min(slop, p.Length()/2) {
			p.row.Held += min(p.End, cursor) - p.Start
			cursor, slop, within = p.Start, min(clockSlop, p.Length()), p.row.group
		}
	}
}

func piecesOf(rows []*Row) []piece {
	var measured, others []piece
	for _, row := range rows {
		rank, owns := row.Rank()
		if !owns && row.Kind != Gap || row.Node != nil && row.Node.Has(span.Aside) {
			continue
		}
		var below []interval.Interval
		for _, child := range row.children {
			if child.Stage != work.NoStage || child.Kind == SubAgent {
				below = append(below, child.Interval)
			}
		}
		for _, own := range interval.Union(below).Gaps(row.Interval) {
			if rank == 0 {
				measured = append(measured, piece{own, row})
			} else {
				others = append(others, piece{own, row})
			}
		}
	}
	if len(others) == 0 {
		return measured
	}
	busy := make([]interval.Interval, len(measured))
	for i, p := range measured {
		busy[i] = p.Interval
	}
	union := interval.Union(busy)
	for _, p := range others {
		for _, alone := range union.Gaps(p.Interval) {
			measured = append(measured, piece{alone, p.row})
		}
	}
	return measured
}
