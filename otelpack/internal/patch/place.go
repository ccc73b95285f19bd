package patch

import (
	"fmt"
	"slices"
)

// place returns the index of the line at which a hunk starts. Its content decides.
// Between equal places its heading does, and then its stated line.
func (d *document) place(h *Hunk, fromGit bool) (int, error) {
	old := h.oldSide()
	stated := max(h.stated-1, 0)
	if len(old) == 0 {
		return d.placeInsertion(h, stated)
	}
	fitsAsStated := h.stated >= 0 && d.fits(h, old, stated)
	useHeading := h.headingHelps(old)
	if fitsAsStated && (!useHeading || d.isUnder(h.heading, stated)) {
		return stated, nil
	}

	if d.index == nil {
		d.index = newIndex(d.lines)
	}
	candidates := d.index.candidates(old)
	var found []int
	if useHeading {
		under := slices.DeleteFunc(slices.Clone(candidates), func(at int) bool { return !d.isUnder(h.heading, at) })
		found = d.nearest(h, old, under, stated)
	}
	if len(found) > 0 && fitsAsStated && fromGit {
		// Git's numbers are right, unless a model only imitates its header.
		return 0, ambiguous(found[0], stated)
	}
	if len(found) == 0 {
		found = d.nearest(h, old, candidates, stated)
	}

	switch {
	case len(found) == 0:
		return 0, d.explainStale(old)
	case len(found) == 1:
		return found[0], nil
	// The stated line decides only if it is in the file, and clearly nearer to one.
	case h.stated >= 0 && stated < len(d.lines) && 2*distance(found[0], stated) < distance(found[1], stated):
		return found[0], nil
	}
	return 0, ambiguous(found[0], found[1])
}

func ambiguous(a, b int) error {
	return fmt.Errorf("is %w: it fits at line %d and at line %d", ErrAmbiguous, min(a, b)+1, max(a, b)+1)
}

// placeInsertion places a hunk that has no context, and only adds lines.
func (d *document) placeInsertion(h *Hunk, stated int) (int, error) {
	if h.insertsAfter {
		stated = h.stated
	}
	switch {
	case len(d.lines) == 0:
		return 0, nil
	case h.stated < 0:
		return 0, fmt.Errorf("is %w: it has neither context nor a line number", ErrAmbiguous)
	case stated > len(d.lines):
		return 0, fmt.Errorf("is %w: it has no context, and its line %d is past the end of the file", ErrStale, h.stated)
	}
	return stated, nil
}

func distance(a, b int) int { return max(a-b, b-a) }

// nearest returns up to two of the candidates that fit, the nearer to stated first.
func (d *document) nearest(h *Hunk, old []hunkLine, candidates []int, stated int) (found []int) {
	split, _ := slices.BinarySearch(candidates, stated)
	before, after := candidates[:split], candidates[split:]
	for len(found) < 2 && len(before)+len(after) > 0 {
		var at int
		if len(before) == 0 || len(after) > 0 && after[0]-stated <= stated-before[len(before)-1] {
			at, after = after[0], after[1:]
		} else {
			at, before = before[len(before)-1], before[:len(before)-1]
		}
		if d.fits(h, old, at) {
			found = append(found, at)
		}
	}
	return found
}

func (d *document) explainStale(old []hunkLine) error {
	for _, line := range old {
		if len(d.index.positions[line.text]) == 0 {
			return fmt.Errorf("is %w: the file has no line %.60q", ErrStale, line.text)
		}
	}
	return fmt.Errorf("is %w: the file does not have its lines in that order", ErrStale)
}
