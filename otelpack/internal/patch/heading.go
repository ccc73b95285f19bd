package patch

import (
	"slices"
	"strings"
)

// A hunk's heading is the text after its @@, such as "func Add(". It names the
// declaration that the hunk lies in, and so tells equal places apart.

// gitHeadingLimit is the length at which git cuts a heading, perhaps within a word.
const gitHeadingLimit = 80

// headingOf returns the heading of "@@ -1 +1 @@ func Add(", "@@ func Add(" or
// "@@ func Add( @@", and nothing for "@@ ... @@".
func headingOf(header string) string {
	ranges, heading, _ := strings.Cut(strings.TrimLeft(header, "@"), "@@")
	if strings.TrimSpace(heading) == "" && !hunkHeader.MatchString(header) {
		heading = strings.Trim(ranges, " .")
	}
	return strings.TrimSpace(heading)
}

// outline nests a file's declarations by their indentation. As in git, a
// declaration is a line that starts with a letter, "_" or "$". For a heading that
// starts otherwise, such as "[server]" or "## Usage", it is a line that starts alike.
type outline struct {
	above []int // for each line, the last declaration before it, or -1
	outer []int // for a declaration, the last before it that is less indented, or -1
}

// openerOf returns a text's first character, with one value for all that start a name.
func openerOf(text string) byte {
	if text == "" {
		return 0
	}
	if isNameByte(text[0]) && (text[0] < '0' || text[0] > '9') {
		return 'a'
	}
	return text[0]
}

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$'
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " \t")) }

func newOutline(lines []hunkLine, opener byte) *outline {
	o := &outline{above: make([]int, len(lines)), outer: make([]int, len(lines))}
	last := -1
	for i, line := range lines {
		o.above[i] = last
		indent := indentOf(line.text)
		if openerOf(line.text[indent:]) != opener {
			continue
		}
		for last >= 0 && indentOf(lines[last].text) >= indent {
			last = o.outer[last]
		}
		o.outer[i], last = last, i
	}
	return o
}

// isUnder reports whether a line lies in a declaration that the heading names.
func (d *document) isUnder(heading string, line int) bool {
	opener := openerOf(heading)
	if d.outlines[opener] == nil {
		d.outlines[opener] = newOutline(d.lines, opener)
	}
	o := d.outlines[opener]
	for at := o.above[line]; at >= 0; at = o.outer[at] {
		if names(heading, d.lines[at].text) {
			return true
		}
	}
	return false
}

// names reports whether a line has the heading as whole words, so that "func Add"
// does not name AddAll.
func names(heading, line string) bool {
	before, after, found := strings.Cut(line, heading)
	if !found {
		return false
	}
	startsWithin := before != "" && isNameByte(before[len(before)-1]) && isNameByte(heading[0])
	endsWithin := after != "" && isNameByte(after[0]) && isNameByte(heading[len(heading)-1])
	return !startsWithin && (!endsWithin || len(heading) >= gitHeadingLimit)
}

// headingHelps is false where the heading is one of the hunk's own lines, and so
// holds for every place that fits.
func (h *Hunk) headingHelps(old []hunkLine) bool {
	return h.heading != "" && !slices.ContainsFunc(old, func(line hunkLine) bool { return names(h.heading, line.text) })
}
