package findings

import (
	"cmp"
	"slices"
)

// general has the findings that say where the time went, and not why.
var general = []string{idWireBound, idLocalBound, idUnclaimed, idOverlapPays, idHeavyPrompt}

// rank leaves out the silent findings and those that another explains, and puts
// the rest in order of the time at stake.
func (s subject) rank(found []Finding) []Finding {
	found = slices.DeleteFunc(found, Finding.silent)
	var kept []Finding
	for _, f := range found {
		cause := slices.IndexFunc(found, func(cause Finding) bool { return s.replaces(cause, f) })
		switch {
		case cause < 0:
			kept = append(kept, f)
		case f.ID == idHeavyPrompt:
			// What fills the prompt is still worth knowing. But its stake is only an
			// upper bound, and must not outrank a cause whose cost was measured.
			f.Stake = min(f.Stake, found[cause].Stake)
			kept = append(kept, f)
		}
	}
	// Praise is no answer to "why is it slow", so it never stands above a cause.
	hasCause := slices.ContainsFunc(kept, func(f Finding) bool { return len(f.explains) > 0 && s.holds(f.Stake, notableShare) })
	slices.SortStableFunc(kept, func(a, b Finding) int {
		switch {
		case hasCause && a.ID == idOverlapPays:
			return +1
		case hasCause && b.ID == idOverlapPays:
			return -1
		}
		return cmp.Compare(b.Stake, a.Stake)
	})
	return kept
}

// replaces reports whether cause says better what the vaguer finding says. A
// cause of only a sliver of the run leaves the vaguer one standing, since most of
// what that describes is then still to be explained.
func (s subject) replaces(cause, vaguer Finding) bool {
	if !slices.Contains(cause.explains, vaguer.ID) {
		return false
	}
	return cause.Stake >= vaguer.Stake/2 || slices.Contains(general, vaguer.ID) && s.holds(cause.Stake, notableShare)
}
