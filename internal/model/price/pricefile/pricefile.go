// Package pricefile reads a user's own table of prices, as a spreadsheet may have saved it.
package pricefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/runfolder/sheet"
	"github.com/stagebar/stagebar/internal/words/dates"
)

// maxSize is far more than the prices of all models take.
const maxSize = 4 << 20

// Read returns the table in a file.
func Read(path string) (price.Table, error) {
	table, err := read(path)
	if err != nil {
		return table, fmt.Errorf("the prices in %s: %w", path, err)
	}
	return table, nil
}

func read(path string) (table price.Table, err error) {
	file, err := os.Open(path)
	if err != nil {
		return table, errors.Unwrap(err) // without the name
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return table, err
	} else if len(text) > maxSize {
		return table, errors.New("it is over the limit of 4 MiB")
	}
	return Parse(string(text))
}

// Parse is [Read] for a file's text.
func Parse(text string) (table price.Table, err error) {
	const needed, lastPrice, overTokens, from = 3, 5, 6, 7
	rows, err := sheet.Read(text, needed, price.Columns...)
	if errors.Is(err, sheet.ErrNoHeader) {
		return table, errors.New("line 1: it needs a header with the columns model, input and output")
	} else if err != nil {
		return table, err
	}
	err = rows.Each(func(row sheet.Row) (err error) {
		cells := slices.Clone(row.Cells)
		for i := 1; i <= lastPrice; i++ { // No price is in the thousands, so a comma is a decimal mark.
			cells[i] = strings.Trim(strings.Replace(cells[i], ",", ".", 1), "$ \u00a0")
		}
		if cells[overTokens] != "" {
			over, err := rows.Whole(row, overTokens)
			if err != nil {
				return err
			}
			cells[overTokens] = strconv.FormatInt(over, 10)
		}
		if cells[from] != "" {
			day, err := dates.Day(cells[from], time.Now())
			if err != nil {
				return fmt.Errorf("line %d: from is %.20q: %w", row.Line, cells[from], err)
			}
			cells[from] = day.Format(time.DateOnly)
		}
		if err := table.Add(cells); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
		return nil
	})
	return table, err
}
