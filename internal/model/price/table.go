package price

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// Columns are those of a table of prices. The first three are needed. Prices are in US dollars for a
// million tokens. A row with over_tokens holds for larger prompts, and one with from holds from that day on.
var Columns = []string{"model", "input", "output", "cache_read", "cache_write", "cache_write_1h", "over_tokens", "from"}

// Add adds a row, which has a cell for each of [Columns]. Its first may have several names, with spaces between them.
func (t *Table) Add(cells []string) (err error) {
	var r rate
	for i, price := range []*maybe.Int{&r.input, &r.output, &r.cacheRead, &r.cacheWrite, &r.cacheWriteHour} {
		cell := cells[i+1]
		if cell == "" && price != &r.input {
			continue
		}
		dollars, err := strconv.ParseFloat(cell, 64)
		if *price = FromDollars(dollars); err != nil || !price.Known() {
			return fmt.Errorf("%s is %.20q, and not a number of dollars for a million tokens", Columns[i+1], cell)
		}
	}
	if over := cells[6]; over != "" {
		if r.overTokens, err = strconv.ParseInt(over, 10, 64); err != nil || r.overTokens < 0 {
			return fmt.Errorf("over_tokens is %.20q, and not a whole number", over)
		}
	}
	if from := cells[7]; from != "" {
		day, err := time.Parse(time.DateOnly, from)
		if err != nil {
			return fmt.Errorf("from is %.20q, and not a day such as 2026-03-13", from)
		}
		r.from = int64(day.Sub(time.Unix(0, 0)))
	}
	return t.addRate(strings.Fields(canonical(cells[0])), r)
}

func (t *Table) addRate(models []string, r rate) error {
	if len(models) == 0 {
		return errors.New("it names no model")
	}
	if t.rates == nil {
		t.rates = map[string][]rate{}
	}
	for _, model := range models {
		if slices.ContainsFunc(t.rates[model], func(o rate) bool {
			return o.from == r.from &&
				o.overTokens == r.overTokens
		}) {
			return fmt.Errorf("%.60q has a price already", model)
		}
		t.rates[model] = append(t.rates[model], r)
	}
	return nil
}

//go:embed prices.csv
var builtInText string

// Date returns the day on which the built-in table was generated.
func Date() string { return strings.Fields(builtInText[:100])[1] }

var builtIn = sync.OnceValue(func() (t Table) {
	for _, line := range strings.Split(strings.TrimSpace(builtInText), "\n")[2:] {
		_ = t.Add(strings.Split(line, ",")) // A test checks every row.
	}
	return t
})
