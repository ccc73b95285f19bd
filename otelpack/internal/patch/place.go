package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// document is a file as lines.
type document struct {
	lines     []hunkLine
	endsBare  bool // the last line has no newline
	allCRLF   bool
	positions map[string][]int // of each line's text; built if a stated line is wrong
}

func split(content string) *document {
	d := &document{endsBare: content != "" && !strings.HasSuffix(content, "\n")}
	d.allCRLF = strings.Contains(content, "\n") && strings.Count(content, "\n") == strings.Count(content, "\r\n")
	for line := range strings.Lines(content) {
		text, hasCR := strings.CutSuffix(strings.TrimSuffix(line, "\n"), "\r")
		d.lines = append(d.lines, hunkLine{text: text, hasCR: hasCR})
	}
	return d
}

func (d *document) matches(h *Hunk, old []hunkLine, at int) bool {
	end := at + len(old)
	return at >= 0 && end <= len(d.lines) && (!h.oldEndsBare && !h.newEndsBare || end == len(d.lines)) &&
		slices.EqualFunc(d.lines[at:end], old, func(a, b hunkLine) bool { return a.text == b.text })
}

// place returns the index of the line at which the hunk starts.
func (d *document) place(h *Hunk) (int, error) {
	old := h.oldSide()
	stated := max(h.stated-1, 0)
	if len(old) == 0 {
		return d.placeInsertion(h, stated)
	}
	if h.stated >= 0 && d.matches(h, old, stated) {
		return stated, nil
	}
	found := d.nearestMatches(h, old, stated)
	switch {
	case len(found) == 0:
		return 0, d.explainMismatch(old)
	case len(found) == 1:
		return found[0], nil
	// The stated line decides only if it is in the file, and clearly nearer to one.
	case h.stated >= 0 && stated < len(d.lines) && 2*distance(found[0], stated) < distance(found[1], stated):
		return found[0], nil
	}
	return 0, fmt.Errorf("is ambiguous: it fits at line %d and at line %d", slices.Min(found)+1, slices.Max(found)+1)
}

func (d *document) placeInsertion(h *Hunk, stated int) (int, error) {
	if h.insertsAfter {
		stated = h.stated
	}
	switch {
	case len(d.lines) == 0:
		return 0, nil
	case h.stated < 0:
		return 0, errors.New("is ambiguous: it has neither context nor a line number")
	case stated > len(d.lines):
		return 0, fmt.Errorf("has no context, and its line %d is past the end of the file", h.stated)
	}
	return stated, nil
}

func distance(a, b int) int { return max(a-b, b-a) }

// nearestMatches returns up to two places that fit, the nearer to stated first.
// It tries only where the hunk's rarest line is.
func (d *document) nearestMatches(h *Hunk, old []hunkLine, stated int) (found []int) {
	if d.positions == nil {
		d.positions = make(map[string][]int, len(d.lines))
		for i, line := range d.lines {
			d.positions[line.text] = append(d.positions[line.text], i)
		}
	}
	rarest := 0
	for i, line := range old {
		if len(d.positions[line.text]) < len(d.positions[old[rarest].text]) {
			rarest = i
		}
	}
	places, target := d.positions[old[rarest].text], stated+rarest
	above, _ := slices.BinarySearch(places, target)
	for below := above - 1; len(found) < 2 && (below >= 0 || above < len(places)); {
		var at int
		if below < 0 || above < len(places) && places[above]-target <= target-places[below] {
			at, above = places[above], above+1
		} else {
			at, below = places[below], below-1
		}
		if d.matches(h, old, at-rarest) {
			found = append(found, at-rarest)
		}
	}
	return found
}

func (d *document) explainMismatch(old []hunkLine) error {
	for _, line := range old {
		if len(d.positions[line.text]) == 0 {
			return fmt.Errorf("is stale: the file has no line %.60q", line.text)
		}
	}
	return errors.New("is stale: the file does not have its lines in that order")
}
