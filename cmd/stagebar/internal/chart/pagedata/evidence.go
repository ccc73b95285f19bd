package pagedata

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/outline"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// mostFindings is how many of one report fit the bits of [Row.Evidence].
const mostFindings = 31

// evidence is that of one finding, with its calls found in the whole run.
type evidence struct {
	findings.Evidence
	id, project string
	calls       map[int32]bool
	first       int32 // the call that its text may name, or None
}

// scopes has the evidence of the run's findings, of a session's, and of a turn's.
type scopes [3][]evidence

// evidenceOf takes the run itself, or a part of it.
func (b *builder) evidenceOf(part *analysis.Run) (all []evidence) {
	for _, f := range part.Findings[:min(len(part.Findings), mostFindings)] {
		e := evidence{Evidence: f.Evidence, id: f.ID, project: f.Project, calls: map[int32]bool{}, first: tree.None}
		for i, call := range f.Evidence.Calls {
			if part != b.Run.Run {
				call = b.find(part.Calls[call])
			}
			if call == tree.None {
				continue
			}
			if e.calls[call] = true; i == 0 {
				e.first = call
			}
		}
		all = append(all, e)
	}
	return all
}

// find returns the place in the run of a call of one of its parts, or None.
func (b *builder) find(call timeline.Call) int32 {
	at, _ := slices.BinarySearchFunc(b.Calls, call.Start, func(c timeline.Call, start int64) int {
		return cmp.Compare(c.Start, start)
	})
	for ; at < len(b.Calls) && b.Calls[at].Start == call.Start; at++ {
		if c := b.Calls[at]; c.ID == call.ID && c.Trace == call.Trace && c.Kind == call.Kind {
			return int32(at)
		}
	}
	return tree.None
}

// names reports whether a row is a part of the evidence. A finding on how calls lie beside each other has them all.
func (e *evidence) names(row *outline.Row) bool {
	switch {
	case e.IsEmpty():
		return row.Call != tree.None
	case e.calls[row.Call], e.Owner != "" && e.Owner == row.Owner, slices.Contains(e.Stages, row.Stage):
		return true
	case row.Kind == outline.Process:
		return e.NamesCommand(row.Name)
	}
	// The wait for a person's yes is no part of a command's time.
	return row.Stage != work.Wait && e.NamesCommand(row.Command())
}

// inProject leaves nothing of the evidence that is of another project.
func inProject(all []evidence, project string) []evidence {
	all = slices.Clone(all)
	for i, e := range all {
		if e.project != "" && e.project != project {
			all[i] = evidence{Evidence: findings.Evidence{Calls: []int32{tree.None}}}
		}
	}
	return all
}

func bitsOf(all []evidence, row *outline.Row) (bits uint32) {
	for i := range all {
		if all[i].names(row) {
			bits |= 1 << i
		}
	}
	return bits
}

// lengthsOf returns the length of the rows that each names. A row under one that is named adds nothing.
func lengthsOf(all []evidence, rows []*outline.Row) []int64 {
	lengths := make([]int64, len(all))
	for i := range all {
		var named *outline.Row
		for _, row := range rows {
			if named != nil && row.Depth > named.Depth {
				continue
			}
			if named = nil; all[i].names(row) {
				named, lengths[i] = row, lengths[i]+max(row.Length(), 1)
			}
		}
	}
	return lengths
}

// namedTurns returns the turns in which the run's findings name a call.
func (b *builder) namedTurns() (turns []int) {
	for _, e := range b.evidence {
		if e.first != tree.None {
			turns = append(turns, int(b.Calls[e.first].Turn))
		}
	}
	return turns
}
