package testkit

import (
	"encoding/csv"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Folder reads a run folder as an outside program would.
type Folder struct {
	T   testing.TB
	Dir string
}

// Text returns one of its files.
func (f Folder) Text(name string) string {
	f.T.Helper()
	return Read(f.T, f.Dir, name)
}

// Summary returns the value at a path in summary.json, as JSON.
func (f Folder) Summary(path string) string {
	f.T.Helper()
	return gjson.Get(f.Text("summary.json"), path+"|@ugly").Raw
}

// Stage returns the milliseconds of a row of pack_graph.csv.
func (f Folder) Stage(name string) float64 {
	f.T.Helper()
	return f.Table("pack_graph.csv").Where("stage", name).Only(f.T).Number(f.T, "ms")
}

// Table parses one of its CSV files.
func (f Folder) Table(name string) (table Table) {
	f.T.Helper()
	records, err := csv.NewReader(strings.NewReader(f.Text(name))).ReadAll()
	Must(f.T, err)
	for _, record := range records[1:] {
		row := Row{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		table = append(table, row)
	}
	return table
}

// Table is the rows of a CSV file.
type Table []Row

// Row has a row's cells by column.
type Row map[string]string

// Column returns one cell of each row.
func (table Table) Column(name string) (cells []string) {
	for _, row := range table {
		cells = append(cells, row[name])
	}
	return cells
}

// Where returns the rows that have a value in a column.
func (table Table) Where(column, value string) (rows Table) {
	for _, row := range table {
		if row[column] == value {
			rows = append(rows, row)
		}
	}
	return rows
}

// Only returns the one row.
func (table Table) Only(t testing.TB) Row {
	t.Helper()
	if len(table) != 1 {
		t.Fatalf("want one row, but there are %d: %v", len(table), table)
	}
	return table[0]
}

// Want checks pairs of a column and its cell.
func (row Row) Want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if cell, ok := row[pairs[i]]; !ok || cell != pairs[i+1] {
			t.Errorf("%s is %q, want %q, in %v", pairs[i], cell, pairs[i+1], row)
		}
	}
}

// Number parses a cell.
func (row Row) Number(t testing.TB, column string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(row[column], 64)
	Must(t, err)
	return n
}
