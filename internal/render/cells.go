package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/words"
)

// table writes a CSV file, one row at a time.
type table struct {
	out *csv.Writer
	row []string
}

func newTable(w io.Writer, header string) *table {
	t := &table{out: csv.NewWriter(w), row: strings.Split(header, ",")}
	t.endRow()
	return t
}

func (t *table) endRow() {
	_ = t.out.Write(t.row) // The writer keeps the first error for close.
	t.row = t.row[:0]
}

func (t *table) close() error {
	t.out.Flush()
	return t.out.Error()
}

// text keeps a user's text on one line of UTF-8 that reads as it is written, and
// from being a formula.
func (t *table) text(cells ...string) *table {
	for _, text := range cells {
		// Some spreadsheets split at semicolons too, so each part is guarded.
		if strings.Contains(text, ";") || looksLikeFormula(text) {
			text = eachPart(text, guard)
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, words.IsControl) {
			escaped := strconv.Quote(text)
			text = escaped[1 : len(escaped)-1]
		}
		t.row = append(t.row, text)
	}
	return t
}

// CellText undoes the guard that a text cell gets against becoming a formula.
func CellText(cell string) string { return eachPart(cell, unguard) }

func eachPart(text string, change func(string) string) string {
	parts := strings.Split(text, ";")
	for i := range parts {
		parts[i] = change(parts[i])
	}
	return strings.Join(parts, ";")
}

func guard(text string) string {
	if looksLikeFormula(text) {
		return "'" + text
	}
	return text
}

func unguard(text string) string {
	if looksLikeFormula(text) {
		return strings.TrimPrefix(text, "'")
	}
	return text
}

func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

func (t *table) count(cells ...maybe.Int) *table {
	for _, n := range cells {
		t.row = append(t.row, n.String())
	}
	return t
}

func (t *table) millis(cells ...time.Duration) *table {
	for _, d := range cells {
		t.row = append(t.row, decimal(d.Round(time.Microsecond).Microseconds(), 3))
	}
	return t
}

// nanos writes each length that is known, in milliseconds.
func (t *table) nanos(cells ...maybe.Int) *table {
	for _, n := range cells {
		if n.Known() {
			t.millis(time.Duration(n.N()))
		} else {
			t.count(n)
		}
	}
	return t
}

func (t *table) seconds(d time.Duration) *table {
	const step = 100 * time.Microsecond
	t.row = append(t.row, decimal(int64(d.Round(step)/step), 4))
	return t
}

// decimal puts a point before the last digits of n, which is not negative. A float
// would lose the last of them in a long run.
func decimal(n int64, places int) string {
	digits := strconv.AppendInt(make([]byte, 0, 24), n, 10)
	for len(digits) <= places {
		digits = slices.Insert(digits, 0, '0')
	}
	return string(slices.Insert(digits, len(digits)-places, '.'))
}
