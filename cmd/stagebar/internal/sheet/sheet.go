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

// ErrNoHeader says that no row has the columns that were asked for.
var ErrNoHeader = errors.New("no row has the expected column names")

// Table is the rows under a header.
type Table struct {
	Rows      []Row
	separator rune
	mark      byte // the decimal mark, once a column has shown it
}

// Row has a cell for each column that was asked for, in that order.
type Row struct {
	Line  int
	Cells []string
}

// Read finds the header that has the columns, in any order and letter case, and
// returns the rows below it that are not empty. Columns past the first required
// ones may be missing.
func Read(text string, required int, columns ...string) (*Table, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	offset, number := 0, 0
	for line := range strings.Lines(text[:min(len(text), maxTitle)]) {
		offset, number = offset+len(line), number+1
		for _, separator := range ",;\t|" {
			header, _ := newReader(line, separator).Read() // A title need not be valid CSV.
			if places := find(header, columns); !slices.Contains(places[:required], -1) {
				t := &Table{separator: separator}
				return t, t.readRows(text[offset:], number, header, places, required)
			}
		}
	}
	return nil, ErrNoHeader
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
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

func (t *Table) readRows(text string, linesAbove int, header []string, places []int, required int) error {
	r := newReader(text, t.separator)
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if wrong, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", linesAbove+wrong.StartLine, wrong.Err)
		}
		line, _ := r.FieldPos(0)
		row := Row{Line: linesAbove + line, Cells: make([]string, len(places))}
		switch {
		case isBlank(record), slices.Equal(record, header):
			continue
		case len(record) > len(header) && !isBlank(record[len(header):]):
			return fmt.Errorf("line %d has more cells than the header; put quotes around a number with a comma", row.Line)
		case len(record) <= slices.Max(places[:required]):
			return fmt.Errorf("line %d has fewer cells than the header", row.Line)
		}
		for i, place := range places {
			if place >= 0 && place < len(record) {
				row.Cells[i] = strings.TrimSpace(record[place])
			}
		}
		t.Rows = append(t.Rows, row)
	}
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
