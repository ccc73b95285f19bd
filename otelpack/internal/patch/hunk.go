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
	heading      string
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

// readHunk reads the hunk at p.at, and reports whether its counts were met. They
// only help to tell it from the prose or the header that follows, since models
// get them wrong.
func (p *parser) readHunk(header string) (h Hunk, counted bool) {
	h, oldLeft, newLeft := Hunk{stated: -1, heading: headingOf(header)}, -1, -1
	if m := hunkHeader.FindStringSubmatch(header); m != nil {
		h.stated, oldLeft, newLeft = number(m[1]), number(m[2]), number(m[3])
		h.insertsAfter = oldLeft == 0
	}
	end := p.hunkLimit(p.at, oldLeft, newLeft)
	lastChange := p.lastChange(p.at, end, oldLeft, newLeft)
	fenced := p.fence != "" && isFence(p.line(end))

	for ; p.at < end; p.at++ {
		text := p.lines[p.at]
		if isMarker(text) {
			h.markBareEnd()
			continue
		}
		if p.at > lastChange && !p.isTrailingContext(end, fenced, newLeft > 0 && oldLeft <= newLeft) {
			break
		}
		line := hunkLine{op: ' ', text: text, hasCR: p.hasCR[p.at] && !p.crlf}
		if hasOp(text) {
			line.op, line.text = text[0], text[1:]
		}
		h.lines = append(h.lines, line)
		oldLeft, newLeft = consume(text, oldLeft, newLeft)
	}
	return h, h.stated >= 0 && oldLeft <= 0 && newLeft <= 0
}

// isTrailingContext judges the current line, which comes after the last change.
// Context that has lost its space still tells where the hunk belongs.
func (p *parser) isTrailingContext(end int, fenced, expected bool) bool {
	line, next := p.lines[p.at], ""
	if p.at+1 < end {
		next = p.lines[p.at+1]
	}
	switch {
	case line == "":
		return strings.HasPrefix(next, " ") && !isFence(strings.TrimSpace(next)) || fenced && next != ""
	case hasOp(line):
		return line[0] == ' '
	}
	return fenced || expected && !isSentence(line)
}

// isSentence knows the prose that a model may put right after a hunk.
func isSentence(line string) bool {
	return line[0] >= 'A' && line[0] <= 'Z' && strings.ContainsAny(line[len(line)-1:], ".:!") ||
		strings.HasPrefix(line, "*** ")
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

// isListItem knows Markdown's bullets and rules, which begin as a change does.
func isListItem(line string) bool {
	return len(line) > 2 && isChange(line) && line[1] == ' ' && line[2] != ' ' || line == "---"
}

// consume counts a line off those that the hunk's header has promised.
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
		for _, boundary := range []string{"@@", "diff -", "```", "~~~"} {
			if strings.HasPrefix(line, boundary) {
				return at
			}
		}
		if (strings.HasPrefix(line, "<") || strings.HasPrefix(line, "*")) && otherFormat(line) != "" {
			return at
		}
		if line == "-- " && oldLeft == 0 && newLeft == 0 { // the signature of git format-patch
			return at
		}
		if strings.HasPrefix(line, "+++ b/") && strings.HasPrefix(p.line(at+1), "@@") && (oldLeft != 0 || newLeft != 1) {
			return at // half a header
		}
		// Removing "-- x" and adding "++ y" looks like a file header.
		if p.namesFiles(at) {
			pair := pathPair(line[4:], p.lines[at+1][4:])
			if pair.prefixed || pair.Old == "" || pair.New == "" ||
				strings.HasPrefix(p.line(at+2), "@@") && (pair.Old == pair.New || oldLeft != 1 || newLeft != 1) {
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
			if (counted || newParagraph) && (p.fence == "" || !isFence(p.line(end))) {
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

// markBareEnd applies "\ No newline at end of file" to the line before it.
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
