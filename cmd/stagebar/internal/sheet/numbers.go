package sheet

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	// Spaces and apostrophes only ever group digits.
	plainDigits = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "")
	// eitherWay matches a number such as 1,234, whose mark may be decimal or group thousands.
	eitherWay = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	grouped   = regexp.MustCompile(`^[1-9]\d{0,2}([.,]\d{2,3})*[.,]\d{3}$`)
	plain     = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// Decimals returns a column as numbers of zero or more. The whole column has one
// decimal mark, and where nothing shows which, it is an error.
func (t *Table) Decimals(column int) ([]float64, error) {
	var mark byte
	var doubtful *Row
	for i, row := range t.Rows {
		cell := plainDigits.Replace(row.Cells[column])
		if eitherWay.MatchString(cell) {
			doubtful = &t.Rows[i]
		} else if mark == 0 {
			mark = decimalMark(cell)
		}
	}
	if t.mark = mark; mark == 0 && doubtful != nil {
		cell := doubtful.Cells[column]
		mark = t.likelyMark()
		if strings.IndexByte(cell, mark) < 0 {
			return nil, fmt.Errorf("line %d: %q can have decimals or thousands; write it with no thousands mark, or with a fourth decimal",
				doubtful.Line, cell)
		}
	}
	values := make([]float64, len(t.Rows))
	for i, row := range t.Rows {
		var ok bool
		if values[i], ok = parse(plainDigits.Replace(row.Cells[column]), mark); !ok {
			return nil, fmt.Errorf("line %d: %.40q is not a number of zero or more, written as the others are", row.Line, row.Cells[column])
		}
	}
	return values, nil
}

// Whole returns a cell as a whole number of zero or more.
func (t *Table) Whole(row Row, column int) (int64, error) {
	cell := plainDigits.Replace(row.Cells[column])
	mark := decimalMark(cell)
	if eitherWay.MatchString(cell) {
		mark = cmp.Or(t.mark, t.likelyMark())
	}
	value, ok := parse(cell, mark)
	if !ok || value != math.Trunc(value) || value > 1<<53 {
		return 0, fmt.Errorf("line %d: %.40q is not a whole number of zero or more", row.Line, row.Cells[column])
	}
	return int64(value), nil
}

// likelyMark goes by this: spreadsheets separate by semicolons where the comma is decimal.
func (t *Table) likelyMark() byte {
	if t.separator == ';' {
		return ','
	}
	return '.'
}

// decimalMark returns the mark that a number shows to be decimal, or 0.
func decimalMark(cell string) byte {
	last := strings.LastIndexAny(cell, ".,")
	switch {
	case last < 0:
		return 0
	case strings.Count(cell, cell[last:last+1]) > 1:
		return '.' + ',' - cell[last]
	}
	return cell[last]
}

func parse(cell string, mark byte) (float64, bool) {
	whole, fraction, hasFraction := strings.Cut(cell, string(mark))
	if grouped.MatchString(whole) {
		whole = strings.NewReplacer(".", "", ",", "").Replace(whole)
	}
	if strings.ContainsAny(whole, ".,") {
		return 0, false
	}
	if hasFraction {
		whole += "." + fraction
	}
	value, err := strconv.ParseFloat(whole, 64)
	return value, err == nil && plain.MatchString(whole)
}
