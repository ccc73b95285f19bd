package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	// eitherWay matches a number such as 1,234, whose mark may be decimal or group thousands.
	eitherWay = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	grouped   = regexp.MustCompile(`^[1-9]\d{0,2}([.,]\d{2,3})*[.,]\d{3}$`)

	withoutMarks = strings.NewReplacer(".", "", ",", "")
)

// plainDigits removes spaces and apostrophes, which only ever group digits.
func plainDigits(cell string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case ' ', '\u00a0', '\u202f', '\'', '’':
			return -1
		}
		return r
	}, cell)
}

// errFound ends the search for the decimal mark.
var errFound = errors.New("found")

// EachDecimal is like [Table.Each], and also passes one column as a number of
// zero or more. The whole column has one decimal mark, and where nothing shows
// which, it is an error.
func (t *Table) EachDecimal(column int, visit func(Row, float64) error) error {
	mark, err := t.findMark(column)
	if err != nil {
		return err
	}
	return t.Each(func(row Row) error {
		value, ok := parse(plainDigits(row.Cells[column]), mark)
		if !ok {
			return fmt.Errorf("line %d: %.40q is not a number of zero or more, written as the others are",
				row.Line, row.Cells[column])
		}
		return visit(row, value)
	})
}

// findMark returns the column's decimal mark, or 0 if all its numbers are whole.
func (t *Table) findMark(column int) (byte, error) {
	doubtful, doubtfulLine := "", 0
	err := t.Each(func(row Row) error {
		cell := plainDigits(row.Cells[column])
		mark := decimalMark(cell)
		switch {
		case mark == 0:
		case eitherWay.MatchString(cell):
			doubtful, doubtfulLine = row.Cells[column], row.Line
		default:
			t.mark = mark
			return errFound
		}
		return nil
	})
	switch {
	case errors.Is(err, errFound):
		return t.mark, nil
	case err != nil || doubtful == "":
		return 0, err
	case strings.IndexByte(doubtful, t.likelyMark()) < 0:
		return 0, fmt.Errorf("line %d: %q can have decimals or thousands; "+
			"write it with no thousands mark, or with a fourth decimal",
			doubtfulLine, doubtful)
	}
	return t.likelyMark(), nil
}

// Whole returns a cell as a whole number of zero or more.
func (t *Table) Whole(row Row, column int) (int64, error) {
	cell := plainDigits(row.Cells[column])
	mark := decimalMark(cell)
	if mark != 0 && eitherWay.MatchString(cell) {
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
	if strings.ContainsAny(whole, ".,") {
		if !grouped.MatchString(whole) {
			return 0, false
		}
		whole = withoutMarks.Replace(whole)
	}
	if hasFraction {
		whole += "." + fraction
	}
	// ParseFloat also takes a minus, hexadecimal, "inf" and "nan".
	value, err := strconv.ParseFloat(whole, 64)
	return value, err == nil && whole[0] != '-' && !strings.ContainsAny(whole, "xXnN_")
}
