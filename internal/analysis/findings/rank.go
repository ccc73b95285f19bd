package findings

import (
	"cmp"
	"maps"
	"slices"
)

// match is a finding of this run, with its row of the table.
type match struct {
	Finding
	row
}

// rank leaves out the findings that another explains, and puts the rest in order of their stakes.
func (s subject) rank(matches []match) []Finding {
	var shown []match
	for _, m := range matches {
		cause := slices.IndexFunc(matches, func(cause match) bool { return s.replaces(cause, m) })
		switch {
		case cause < 0:
			shown = append(shown, m)
		case m.kept:
			m.Stake = min(m.Stake, matches[cause].Stake) // It must not outrank its cause.
			shown = append(shown, m)
		}
	}
	hasCause := slices.ContainsFunc(shown, func(m match) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(m.explains)), m.canExplain) && s.hasShare(m.Stake, notableShare)
	})
	slices.SortStableFunc(shown, func(a, b match) int {
		switch {
		case hasCause && a.praise:
			return +1
		case hasCause && b.praise:
			return -1
		}
		return cmp.Compare(b.Stake, a.Stake)
	})
	var found []Finding
	for _, m := range shown {
		found = append(found, m.Finding)
	}
	return found
}

// replaces reports whether cause says better what effect says. A small cause
// does not, since most of the effect's time is then still to be explained.
func (s subject) replaces(cause, effect match) bool {
	if !cause.canExplain(effect.id) {
		return false
	}
	return cause.Stake >= effect.Stake/2 || effect.general && s.hasShare(cause.Stake, notableShare)
}

func (m match) canExplain(id string) bool {
	needs, listed := m.explains[id]
	return listed && (needs == always || slices.Contains(m.meets, needs))
}
