package runfolder

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Table is one CSV file of the folder.
type Table struct {
	File   string
	Header []string
	rows   func(*analysis.Run) iter.Seq[[]string]
	// wanted reports whether a run has the table. If it is nil, every run has.
	wanted func(*analysis.Run) bool
	// knownBy is how many columns tell that a file is this table, where releases differ in
	// the rest. With 0, its header must be the whole one.
	knownBy int
	// yields says that the table came after the first release, when a user may have had a
	// file of that name beside a run already. Such a file stays, and the run does without.
	yields bool
}

// column is a column's name, and its cell in a row.
type column[Row any] struct {
	name string
	cell func(Row) string
}

// newTable returns a table with a line for each of a run's rows.
func newTable[Row any](t Table, rows func(*analysis.Run) iter.Seq[Row], columns []column[Row]) Table {
	for _, c := range columns {
		t.Header = append(t.Header, c.name)
	}
	t.rows = func(run *analysis.Run) iter.Seq[[]string] {
		return func(yield func([]string) bool) {
			cells := make([]string, len(columns))
			for row := range rows(run) {
				for i, c := range columns {
					cells[i] = c.cell(row)
				}
				if !yield(cells) {
					return
				}
			}
		}
	}
	return t
}

// withFigures gives the columns that are named for a figure their cells. The figures that
// have no column yet get one at the end, so that released columns keep their places.
func withFigures[Row any](usage func(Row) work.Usage, columns []column[Row]) []column[Row] {
	for _, figure := range work.Figures {
		c := column[Row]{figure.Key, func(row Row) string { return figure.Of(usage(row)).String() }}
		if at := slices.IndexFunc(columns, func(c column[Row]) bool { return c.name == figure.Key }); at >= 0 {
			columns[at] = c
		} else {
			columns = append(columns, c)
		}
	}
	return columns
}

// Write writes the table of a run.
func (t Table) Write(w io.Writer, run *analysis.Run) error {
	out := csv.NewWriter(w)
	_ = out.Write(t.Header) // The writer keeps its first error.
	for cells := range t.rows(run) {
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// opens reports whether a file that begins with head is this table.
func (t Table) opens(head string) bool {
	if t.knownBy > 0 {
		return strings.HasPrefix(head, strings.Join(t.Header[:t.knownBy], ",")+",")
	}
	return strings.HasPrefix(head, strings.Join(t.Header, ",")+"\n")
}

func tableIn(file string) (Table, bool) {
	at := slices.IndexFunc(Tables, func(t Table) bool { return t.File == file })
	if at < 0 {
		return Table{}, false
	}
	return Tables[at], true
}
