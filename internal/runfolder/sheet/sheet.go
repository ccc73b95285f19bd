package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitle is how far down the header may be.
const maxTitle = 64 << 10

// maxRow is far longer than a row of ours, with the empty cells that a spreadsheet may add.
// The reader takes 80 bytes of memory for each cell of a row.
const maxRow = 1 << 20

// ErrNoHeader says that no row has the columns that were asked for.
var ErrNoHeader = errors.New("no row has the expected column names")

// Table is the rows under a header. It keeps only their text, and parses them as
// they are visited, since a table can have millions.
type Table struct {
	body       string
	linesAbove int
	header     []string
	places     []int // in the header, of each column that was asked for; -1 if it is missing
	required   int
	separator  rune
	mark       byte // the decimal mark, if a column has shown it
}

// Row has a cell for each column that was asked for, in that order.
type Row struct {
	Line  int
	Cells []string
}

// Read finds the header that has the columns, in any order and letter case.
// Columns past the first required ones may be missing.
func Read(text string, required int, columns ...string) (*Table, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	offset, number := 0, 0
	for line := range strings.Lines(text[:min(len(text), maxTitle)]) {
		offset, number = offset+len(line), number+1
		for _, separator := range ",;\t|" {
			if !strings.ContainsRune(line, separator) {
				continue
			}
			header, _ := newReader(strings.NewReader(line), separator).Read() // A title need not be valid CSV.
			places := find(header, columns)
			if !slices.Contains(places[:required], -1) {
				return &Table{
					body: text[offset:], linesAbove: number,
					header: header, places: places, required: required, separator: separator,
				}, nil
			}
		}
	}
	return nil, ErrNoHeader
}

// rowLimiter fails once more than a row's worth has been read.
type rowLimiter struct {
	io.Reader
	left int
}

func (r *rowLimiter) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	n, err := r.Reader.Read(p)
	r.left -= n
	return n, err
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

var spaces = strings.NewReplacer(" ", "_", "-", "_")

func find(header, columns []string) []int {
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.IndexFunc(header, func(name string) bool {
			return strings.EqualFold(spaces.Replace(strings.TrimSpace(name)), column)
		})
	}
	return places
}

// Each visits the rows that are not empty, until visit returns an error. A row's
// slice of cells is used again for the next.
func (t *Table) Each(visit func(Row) error) error {
	text := &rowLimiter{Reader: strings.NewReader(t.body)}
	r := newReader(text, t.separator)
	r.ReuseRecord = true
	line := t.linesAbove
	cells := make([]string, len(t.places))
	for {
		text.left = maxRow
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if text.left < 0 {
			return fmt.Errorf("the row after line %d is over the limit of %d MiB", line, maxRow>>20)
		}
		if wrong, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", t.linesAbove+wrong.StartLine, wrong.Err)
		}
		line, _ = r.FieldPos(0)
		line += t.linesAbove
		switch {
		case isBlank(record), slices.Equal(record, t.header): // Joined files repeat the header.
			continue
		case len(record) > len(t.header) && !isBlank(record[len(t.header):]):
			return fmt.Errorf("line %d has more cells than the header; put quotes around a number with a comma", line)
		case len(record) <= slices.Max(t.places[:t.required]):
			return fmt.Errorf("line %d has fewer cells than the header", line)
		}
		clear(cells)
		for i, place := range t.places {
			if place >= 0 && place < len(record) {
				cells[i] = strings.TrimSpace(record[place])
			}
		}
		if err := visit(Row{line, cells}); err != nil {
			return err
		}
	}
}

// MostRows returns a bound on the number of rows, to size a slice by.
func (t *Table) MostRows() int {
	return min(strings.Count(t.body, "\n")+1, strings.Count(t.body, string(t.separator)))
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
