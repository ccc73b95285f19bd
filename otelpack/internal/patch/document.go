package patch

import (
	"hash/maphash"
	"slices"
	"strings"
)

// document is a file as lines.
type document struct {
	lines    []hunkLine
	endsBare bool // the last line has no newline
	allCRLF  bool

	// These are built when a hunk first needs them.
	index    *index
	outlines map[byte]*outline
}

func split(content string) *document {
	d := &document{endsBare: content != "" && !strings.HasSuffix(content, "\n"), outlines: map[byte]*outline{}}
	d.allCRLF = strings.Contains(content, "\n") && strings.Count(content, "\n") == strings.Count(content, "\r\n")
	for line := range strings.Lines(content) {
		text, hasCR := strings.CutSuffix(strings.TrimSuffix(line, "\n"), "\r")
		d.lines = append(d.lines, hunkLine{text: text, hasCR: hasCR})
	}
	return d
}

// fits reports whether the old side of a hunk is at that line.
func (d *document) fits(h *Hunk, old []hunkLine, at int) bool {
	end := at + len(old)
	mustEndFile := h.oldEndsBare || h.newEndsBare
	if at < 0 || end > len(d.lines) || mustEndFile && end != len(d.lines) {
		return false
	}
	return slices.EqualFunc(d.lines[at:end], old, func(a, b hunkLine) bool { return a.text == b.text })
}

// index finds a run of lines in a time that does not depend on the run's length,
// as Rabin and Karp do. Comparing at every place would take minutes for a long
// hunk in a file of equal lines.
type index struct {
	seed      maphash.Seed
	positions map[string][]int // of each line's text
	hashes    []uint64         // of the first 0, 1, 2... lines
}

const hashBase = 1099511628211 // any large odd number

func newIndex(lines []hunkLine) *index {
	x := &index{seed: maphash.MakeSeed(), positions: map[string][]int{}, hashes: make([]uint64, 1, len(lines)+1)}
	for i, line := range lines {
		x.positions[line.text] = append(x.positions[line.text], i)
		x.hashes = append(x.hashes, x.extend(x.hashes[i], line))
	}
	return x
}

func (x *index) extend(hash uint64, line hunkLine) uint64 {
	return hash*hashBase + maphash.String(x.seed, line.text)
}

// candidates returns, in order, the lines at which run very likely starts. It
// looks only where the run's rarest line is.
func (x *index) candidates(run []hunkLine) (starts []int) {
	hash, shift, rarest := uint64(0), uint64(1), 0
	for i, line := range run {
		hash, shift = x.extend(hash, line), shift*hashBase
		if len(x.positions[line.text]) < len(x.positions[run[rarest].text]) {
			rarest = i
		}
	}
	for _, position := range x.positions[run[rarest].text] {
		start := position - rarest
		end := start + len(run)
		if start >= 0 && end < len(x.hashes) && x.hashes[end]-x.hashes[start]*shift == hash {
			starts = append(starts, start)
		}
	}
	return starts
}
