package report

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

// table writes a CSV file, one row at a time. A run can have a million rows, nearly
// all of numbers and the same few names. So numbers go straight into the row, and
// each text is made safe and quoted only once.
type table struct {
	out   *bufio.Writer
	row   []byte            // each cell has its comma after it
	cells map[string]string // by text
	quote bytes.Buffer
	csv   *csv.Writer // into quote
}

// maxKnownTexts bounds a table's memory, where every row has a text of its own.
const maxKnownTexts = 1024

func newTable(w io.Writer, header string) *table {
	t := &table{out: bufio.NewWriter(w), cells: map[string]string{}}
	t.csv = csv.NewWriter(&t.quote)
	t.text(strings.Split(header, ",")...).endRow()
	return t
}

func (t *table) endRow() {
	t.row[len(t.row)-1] = '\n'
	_, _ = t.out.Write(t.row) // The writer keeps the first error for close.
	t.row = t.row[:0]
}

func (t *table) close() error { return t.out.Flush() }

func (t *table) text(texts ...string) *table {
	for _, text := range texts {
		if text != "" {
			t.row = append(t.row, t.cellOf(text)...)
		}
		t.row = append(t.row, ',')
	}
	return t
}

func (t *table) cellOf(text string) string {
	cell, known := t.cells[text]
	if !known {
		if len(t.cells) == maxKnownTexts {
			clear(t.cells)
		}
		t.quote.Reset()
		_ = t.csv.WriteAll([][]string{{harmless(text)}}) // It writes to memory.
		cell = strings.TrimSuffix(t.quote.String(), "\n")
		t.cells[text] = cell
	}
	return cell
}

// harmless keeps a user's text on one line of UTF-8 that reads as it is written, and
// from being a formula.
func harmless(text string) string {
	text = eachPart(text, guard) // Some spreadsheets split at semicolons too.
	if !utf8.ValidString(text) || strings.ContainsFunc(text, words.IsControl) {
		escaped := strconv.Quote(text)
		return escaped[1 : len(escaped)-1]
	}
	return text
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

func (t *table) trace(id span.TraceID) *table {
	t.row = append(hex.AppendEncode(t.row, id[:]), ',')
	return t
}

func (t *table) count(cells ...maybe.Int) *table {
	for _, n := range cells {
		if n.Known() {
			t.row = strconv.AppendInt(t.row, n.N(), 10)
		}
		t.row = append(t.row, ',')
	}
	return t
}

func (t *table) millis(cells ...time.Duration) *table {
	for _, d := range cells {
		t.decimal(d.Round(time.Microsecond).Microseconds(), 3)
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
	t.decimal(int64(d.Round(step)/step), 4)
	return t
}

// decimal puts a point before the last digits of n, which is not negative. A float
// would lose the last of them in a long run.
func (t *table) decimal(n int64, places int) {
	start := len(t.row)
	t.row = strconv.AppendInt(t.row, n, 10)
	if missing := places + 1 - (len(t.row) - start); missing > 0 {
		t.row = slices.Insert(t.row, start, []byte("0000")[:missing]...)
	}
	t.row = append(slices.Insert(t.row, len(t.row)-places, '.'), ',')
}
