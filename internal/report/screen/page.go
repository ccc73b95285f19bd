package screen

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/words"
)

// The widths of a page, in columns.
const (
	FullWidth = 80
	MinWidth  = 40
)

// Page is text for a terminal. No line is wider than the page, and no control
// character gets in.
type Page struct {
	Width int
	text  strings.Builder
}

// NewPage returns a page as near to width as it can be.
func NewPage(width int) *Page { return &Page{Width: min(max(width, MinWidth), FullWidth)} }

// Print writes the page.
func (p *Page) Print(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

// Height returns the number of lines so far.
func (p *Page) Height() int { return strings.Count(p.text.String(), "\n") }

// Line adds one line, cut to fit.
func (p *Page) Line(format string, args ...any) {
	line := strings.TrimRight(words.Plain(fmt.Sprintf(format, args...)), " ")
	p.text.WriteString(Clip(line, p.Width) + "\n")
}

// Command adds a line that is to be pasted, and so is neither cut nor wrapped.
func (p *Page) Command(label, line string) { p.text.WriteString(label + words.Plain(line) + "\n") }

// Gap adds an empty line between sections.
func (p *Page) Gap() {
	if text := p.text.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
		p.text.WriteByte('\n')
	}
}

// Wrap adds text after a label, wrapped and hanging under its own start.
func (p *Page) Wrap(label, text string) {
	var items []string
	for word := range strings.FieldsSeq(words.Plain(text)) {
		if len(items) > 0 && slices.Contains(units, strings.TrimRight(word, ".,;:)")) {
			items[len(items)-1] += " " + word
		} else {
			items = append(items, word)
		}
	}
	p.Fill(label, " ", items...)
}

// units stay on the line of their number.
var units = []string{"ms", "s", "B", "kB", "MB", "GB"}

// Fill adds items with a separator between them, and breaks lines only there.
func (p *Page) Fill(label, separator string, items ...string) {
	line, empty := label, true
	for _, item := range items {
		if !empty && Width(line+separator+item) > p.Width {
			p.Line("%s", line)
			line, empty = strings.Repeat(" ", len(label)), true
		}
		if !empty {
			line += separator
		}
		line, empty = line+item, false
	}
	p.Line("%s", line)
}

// Table adds rows in columns. layout has a letter for each: l or r to align it,
// in capitals for the one that is cut first. On a page that is still too narrow,
// the last columns are left out.
func (p *Page) Table(layout string, rows [][]string) {
	for _, line := range p.Columns(layout, rows) {
		p.Line("%s", line)
	}
}

// columnGap is what stands between two columns.
const columnGap = "  "

// Columns returns a table's lines, all of one width.
func (p *Page) Columns(layout string, rows [][]string) (lines []string) {
	widths := p.columnWidths(layout, rows)
	for _, row := range rows {
		var line []string
		for i, cell := range row {
			pad := PadRight
			if layout[i] == 'r' {
				pad = PadLeft
			}
			if widths[i] > 0 {
				line = append(line, pad(Clip(words.Plain(cell), widths[i]), widths[i]))
			}
		}
		lines = append(lines, strings.Join(line, columnGap))
	}
	return lines
}

// columnWidths gives no width to a column that is empty, or left out.
func (p *Page) columnWidths(layout string, rows [][]string) []int {
	const shortest = 12 // A name that is cut further says nothing.
	widths := make([]int, len(layout))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(words.Plain(cell)))
		}
	}
	excess := -len(columnGap) - p.Width
	for _, width := range widths {
		if width > 0 {
			excess += width + len(columnGap)
		}
	}
	elastic := strings.IndexAny(layout, "LR")
	for last := len(widths) - 1; excess > 0 && last > 0; last-- {
		if elastic >= 0 && widths[elastic]-excess >= shortest {
			widths[elastic] -= excess
			break
		}
		if widths[last] > 0 {
			excess -= widths[last] + len(columnGap)
			widths[last] = 0
		}
	}
	return widths
}

// Narrowed returns rows without the given columns, if the page is narrow.
func (p *Page) Narrowed(rows [][]string, columns ...int) [][]string {
	if p.Width < 60 {
		for _, row := range rows {
			for _, column := range columns {
				row[column] = ""
			}
		}
	}
	return rows
}
