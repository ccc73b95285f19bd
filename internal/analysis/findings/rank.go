package findings

import (
	"cmp"
	"slices"
)

// match is a finding of this run, with its row of the table.
type match struct {
	Finding
	row
}

// rank leaves out the findings that another explains, and puts the rest in order.
func (s subject) rank(matches []match) []Finding {
	var first, last []Finding
	for _, m := range matches {
		switch {
		case !slices.ContainsFunc(matches, func(cause match) bool { return s.replaces(cause, m) }):
			first = append(first, m.Finding)
		case m.kept:
			last = append(last, m.Finding)
		}
	}
	slices.SortStableFunc(first, byImportance)
	return append(first, last...)
}

// byImportance puts a severe finding first, and otherwise the larger weight or stake.
func byImportance(a, b Finding) int {
	switch {
	case a.severe && !b.severe:
		return -1
	case b.severe && !a.severe:
		return +1
	}
	return cmp.Compare(cmp.Or(b.weight, b.Stake), cmp.Or(a.weight, a.Stake))
}

// larger returns the more important of two findings, either of which may be empty.
func larger(a, b Finding) Finding {
	if a.empty() || !b.empty() && byImportance(b, a) < 0 {
		return b
	}
	return a
}

// replaces reports whether cause says better what effect says. A small cause
// does not, since most of the effect's time is then still to be explained.
func (s subject) replaces(cause, effect match) bool {
	coversHalf := cause.Stake >= effect.Stake/2
	notable := cause.severe || s.hasShare(cause.Stake, notableShare)
	return cause.canExplain(effect.id) && (coversHalf || effect.general && notable)
}

func (m match) canExplain(id string) bool {
	needs, listed := m.explains[id]
	return listed && (needs == always || slices.Contains(m.meets, needs))
}
