package patch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// edit replaces the lines from start up to end.
type edit struct {
	hunk       int
	start, end int
	added      []hunkLine
}

// rewrite returns content with the file's hunks applied.
func (f *File) rewrite(ctx context.Context, content string) (string, error) {
	mark := ""
	if strings.HasPrefix(content, bom) && !f.showsBOM() {
		mark, content = bom, content[len(bom):]
	}
	d := split(content)
	endsBare := d.endsBare
	var edits []edit
	for i := range f.Hunks {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		h := &f.Hunks[i]
		at, err := d.place(h, f.exact)
		if err != nil {
			return "", fmt.Errorf("hunk %d %w", i+1, err)
		}
		edits = append(edits, d.edits(h, i+1, at, f.exact)...)
		if h.oldEndsBare || h.newEndsBare {
			endsBare = h.newEndsBare
		}
	}
	if len(edits) == 0 && len(f.Hunks) > 0 && f.Old == f.New {
		return "", fmt.Errorf("hunk %d changes nothing", len(f.Hunks))
	}
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})

	if n := len(d.lines); d.endsBare && len(edits) > 0 && edits[len(edits)-1].start == n {
		d.lines[n-1].hasCR = d.usesCRLF(n) // It is last no more, and needs an ending.
	}
	var lines []hunkLine
	last := edit{start: -1}
	for _, e := range edits {
		if e.start < last.end || e.start == last.start && e.end == last.end {
			return "", fmt.Errorf("hunks %d and %d change the same lines", last.hunk, e.hunk)
		}
		lines = append(append(lines, d.lines[last.end:e.start]...), e.added...)
		last = e
	}
	return mark + join(append(lines, d.lines[last.end:]...), endsBare, f.exact), nil
}

func (f *File) showsBOM() bool {
	return slices.ContainsFunc(f.Hunks, func(h Hunk) bool {
		return slices.ContainsFunc(h.lines, func(l hunkLine) bool { return l.op != '+' && strings.HasPrefix(l.text, bom) })
	})
}

// edits turns a hunk that starts at the given line into its runs of changes.
func (d *document) edits(h *Hunk, number, at int, exact bool) (edits []edit) {
	old := h.oldSide()
	// Added lines take the file's endings, unless git wrote the patch against this
	// very file. Where no old line shows that, a file that is all CRLF stays so.
	literal := len(d.lines) == 0 || exact && (len(old) > 0 || !d.allCRLF) &&
		slices.EqualFunc(old, d.lines[at:at+len(old)], func(a, b hunkLine) bool { return a.hasCR == b.hasCR })
	open := false
	for _, line := range h.lines {
		if line.op == ' ' {
			open = false
			at++
			continue
		}
		if !open {
			edits, open = append(edits, edit{hunk: number, start: at, end: at}), true
		}
		e := &edits[len(edits)-1]
		if line.op == '-' {
			at++
			e.end = at
			continue
		}
		if !literal {
			line.hasCR = d.usesCRLF(at - 1)
		}
		e.added = append(e.added, line)
	}
	return edits
}

// usesCRLF returns the ending of the nearest line that has one.
func (d *document) usesCRLF(near int) bool {
	ended := len(d.lines)
	if d.endsBare {
		ended--
	}
	return ended > 0 && d.lines[max(min(near, ended-1), 0)].hasCR
}

func join(lines []hunkLine, endsBare, exact bool) string {
	var b strings.Builder
	for i, line := range lines {
		bare := endsBare && i == len(lines)-1
		b.WriteString(line.text)
		if line.hasCR && (!bare || exact || line.op != '+') {
			b.WriteByte('\r')
		}
		if !bare {
			b.WriteByte('\n')
		}
	}
	return b.String()
}
