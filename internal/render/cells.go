package render

import (
	"bufio"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/span"
)

// table writes CSV cell by cell. encoding/csv takes a string for each, and over
// a million rows that garbage would double the agent's heap.
type table struct {
	*bufio.Writer // It keeps the first error for Flush.
	row           []byte
}

func newTable(w io.Writer, header string) *table {
	t := &table{bufio.NewWriterSize(w, 64<<10), []byte(header + ",")}
	t.endRow()
	return t
}

func (t *table) endRow() {
	t.row[len(t.row)-1] = '\n'
	_, _ = t.Write(t.row)
	t.row = t.row[:0]
}

// text keeps a user's text on one line of UTF-8, and from being a formula.
func (t *table) text(cells ...string) *table {
	for _, text := range cells {
		risky := looksLikeFormula(text)
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			escaped := strconv.Quote(text)
			text = escaped[1 : len(escaped)-1]
		}
		if risky {
			text = "'" + text
		}
		// In some locales a spreadsheet splits at semicolons.
		if strings.ContainsAny(text, `,";`) || strings.HasPrefix(text, " ") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		t.row = append(append(t.row, text...), ',')
	}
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

func (t *table) id(id span.TraceID) *table {
	t.row = append(hex.AppendEncode(t.row, id[:]), ',')
	return t
}

func (t *table) millis(d time.Duration) *table {
	return t.decimal(d, time.Millisecond, time.Microsecond)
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

// decimal writes d in a unit, to the nearest step, without the errors of a float.
func (t *table) decimal(d, unit, step time.Duration) *table {
	d = d.Round(step)
	t.row = strconv.AppendInt(t.row, int64(d/unit), 10)
	point := len(t.row)
	t.row = append(strconv.AppendInt(t.row, int64((unit+d%unit)/step), 10), ',')
	t.row[point] = '.' // in place of the 1 that kept the leading zeros
	return t
}
