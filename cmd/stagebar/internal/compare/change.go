package compare

import (
	"cmp"
	"math"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
	"github.com/stagebar/stagebar/internal/model/maybe"
)

// leastChange is the smallest change that counts, in milliseconds or tokens. A machine
// drifts by less than this between two runs, and a test takes steady drift for a change.
const leastChange = 0.5

// Change is one measure on both sides. A side that lacks it has nil.
type Change struct {
	Name        string    `json:"name"`
	Before      *Estimate `json:"before"`
	After       *Estimate `json:"after"`
	Delta       *float64  `json:"change_ms"`
	P           *float64  `json:"p"` // nil if untested
	Significant bool      `json:"significant"`
}

// Estimate is a typical value, with its 95% interval where there are enough samples for one.
type Estimate struct {
	Value float64   `json:"ms"`
	Low   *float64  `json:"low_ms"`
	High  *float64  `json:"high_ms"`
	Bytes maybe.Int `json:"bytes"`
}

// change estimates a measure on both sides, and tests the difference.
func (b basis) change(m measure) Change {
	method, source := stats.Median, m
	if b.ofTurns {
		method = stats.Mean
	}
	if b.ofTurns && m.kind == tailKind {
		method, source = stats.Tail, measure{timeKind, Active}
	}
	before, after := valuesOf(b.before, source), valuesOf(b.after, source)
	c := Change{Name: m.name}
	if len(before) > 0 {
		c.Before = estimateOf(method.Estimate(before))
	}
	if len(after) > 0 {
		c.After = estimateOf(method.Estimate(after))
	}
	if c.Before == nil || c.After == nil {
		return c
	}
	c.Delta = new(rounded(c.After.Value - c.Before.Value))
	if b.tested() {
		c.P = new(method.Test(before, after, b.paired))
		c.Significant = *c.P < cmp.Or(b.alpha, method.Alpha) && math.Abs(*c.Delta) >= leastChange
	}
	return c
}

// rounded keeps the three decimals that every file has.
func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func estimateOf(e stats.Estimate) *Estimate {
	shown := &Estimate{Value: rounded(e.Center)}
	if e.HasInterval {
		shown.Low, shown.High = new(rounded(e.Low)), new(rounded(e.High))
	}
	return shown
}
