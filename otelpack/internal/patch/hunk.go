package patch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Hunk is one run of changed lines with its context.
type Hunk struct {
	stated       int  // the old file's line, from 1; -1 for a bare @@
	insertsAfter bool // its old count is 0, so stated is the line before
	lines        []hunkLine
	oldEndsBare  bool // the old side ends the file with no newline
	newEndsBare  bool
}

type hunkLine struct {
	op    byte // ' ', '-' or '+'
	text  string
	hasCR bool
}

var hunkHeader = regexp.MustCompile(`^@@+ *-(\d{1,9})(?:,(\d{1,9}))?(?: +\+\d+(?:,(\d{1,9}))?)?`)

// readHunk reads the hunk at p.at. Its counts only help to tell it from the prose
// or the file header that follows, since models get them wrong.
func (p *parser) readHunk() Hunk {
	h, oldLeft, newLeft := Hunk{stated: -1}, -1, -1
	if m := hunkHeader.FindStringSubmatch(p.lines[p.at]); m != nil {
		h.stated, oldLeft, newLeft = number(m[1]), number(m[2]), number(m[3])
		h.insertsAfter = oldLeft == 0
	}
	start := p.at + 1
	end := p.hunkLimit(start, oldLeft, newLeft)
	lastChange := p.lastChange(start, end, oldLeft, newLeft)

	for p.at = start; p.at < end; p.at++ {
		line := hunkLine{op: ' ', text: p.lines[p.at], hasCR: p.hasCR[p.at] && !p.crlf}
		if isMarker(line.text) {
			h.markBareEnd()
			continue
		}
		if hasOp(line.text) {
			line.op, line.text = line.text[0], line.text[1:]
		}
		// After the last change, only well-formed context is sure to be context.
		if p.at > lastChange && (line.op != ' ' || line.text == p.lines[p.at] && !p.contextFollows(end)) {
			break
		}
		h.lines = append(h.lines, line)
	}
	p.at = end
	return h
}

func number(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1 // A count that is left out is 1.
}

func hasOp(line string) bool    { return line != "" && strings.IndexByte(" -+", line[0]) >= 0 }
func isChange(line string) bool { return hasOp(line) && line[0] != ' ' }
func isMarker(line string) bool { return strings.HasPrefix(line, `\ `) }

// isListItem knows Markdown's bullets and rules, which begin as a removal does.
func isListItem(line string) bool {
	return len(line) > 2 && line[:2] == "- " && line[2] != ' ' || line == "---"
}

// contextFollows reports whether the current line is blank context that lost its space.
func (p *parser) contextFollows(end int) bool {
	return p.lines[p.at] == "" && p.at+1 < end && strings.HasPrefix(p.lines[p.at+1], " ")
}

func consume(line string, oldLeft, newLeft int) (int, int) {
	switch {
	case isMarker(line):
		return oldLeft, newLeft
	case strings.HasPrefix(line, "-"):
		return oldLeft - 1, newLeft
	case strings.HasPrefix(line, "+"):
		return oldLeft, newLeft - 1
	}
	return oldLeft - 1, newLeft - 1
}

// hunkLimit returns the first line that cannot belong to the hunk.
func (p *parser) hunkLimit(at, oldLeft, newLeft int) int {
	for ; at < len(p.lines); at++ {
		line := p.lines[at]
		for _, boundary := range []string{"@@", "diff ", "```", "~~~"} {
			if strings.HasPrefix(line, boundary) {
				return at
			}
		}
		if line == "-- " && oldLeft == 0 && newLeft == 0 { // the signature of git format-patch
			return at
		}
		// Removing "-- x" and adding "++ y" looks like a file header.
		if p.namesFiles(at) {
			names := pathPair(line[4:], p.lines[at+1][4:])
			if names.prefixed || names.Old == "" || names.New == "" ||
				strings.HasPrefix(p.line(at+2), "@@") && (names.Old == names.New || oldLeft != 1 || newLeft != 1) {
				return at
			}
		}
		oldLeft, newLeft = consume(line, oldLeft, newLeft)
	}
	return at
}

// lastChange returns the last added or removed line. A list in the prose after
// the hunk is none.
func (p *parser) lastChange(start, end, oldLeft, newLeft int) int {
	sure, last := start-1, start-1
	for at := start; at < end; at++ {
		if line := p.lines[at]; isChange(line) && !isListItem(line) {
			sure = at
		}
	}
	for at := start; at < end; at++ {
		line := p.lines[at]
		if at > sure && last >= start && !hasOp(line) && !isMarker(line) {
			counted := oldLeft == 0 && newLeft == 0
			newParagraph := line == "" && p.line(at+1) != "" && !hasOp(p.line(at+1))
			// Inside a closed fence there is no prose.
			if (counted || newParagraph) && !strings.HasPrefix(p.line(end), "```") {
				return last
			}
		}
		if isChange(line) {
			last = at
		}
		oldLeft, newLeft = consume(line, oldLeft, newLeft)
	}
	return last
}

func (h *Hunk) markBareEnd() {
	if len(h.lines) > 0 {
		op := h.lines[len(h.lines)-1].op
		h.oldEndsBare = h.oldEndsBare || op != '+'
		h.newEndsBare = h.newEndsBare || op != '-'
	}
}

// oldSide returns the lines that the file must have.
func (h *Hunk) oldSide() []hunkLine {
	return slices.DeleteFunc(slices.Clone(h.lines), func(l hunkLine) bool { return l.op == '+' })
}
