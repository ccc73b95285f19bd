package compare

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
)

// To make passes until a test finds something is to give noise many chances. So the passes are
// looked at only at numbers fixed beforehand, and those looks share one allowance of false claims.
// The chance that any of their intervals is wrong is then within it, whichever look is the last.
const (
	// falseClaims keeps a margin below 1 in 20, as passes on one machine are not quite independent.
	falseClaims = 0.04
	// negligible is the share of the time below which a difference is not worth more passes.
	negligible = 0.02
)

// Looks are the numbers of passes a side at which a trial may end, in order.
type Looks []int

// UntilItCanTell begins with the fewest passes that can show a difference at its share of the allowance.
var UntilItCanTell = Looks{5, 8, 12, 16}

// Most returns the number of passes a side after which a trial ends in any case.
func (l Looks) Most() int { return l[len(l)-1] }

// Range says how many passes a side a trial may come to, once it is at that pass.
func (l Looks) Range(pass int) string {
	next, _ := slices.BinarySearch(l, pass)
	if next >= len(l)-1 {
		return strconv.Itoa(l.Most())
	}
	return fmt.Sprintf("%d to %d", l[next], l.Most())
}

func (l Looks) alpha() float64 { return falseClaims / float64(len(l)) }

// Enough reports whether a trial is over. It takes each pass's wall time, in milliseconds.
func (l Looks) Enough(before, after []float64) bool {
	if !slices.Contains(l, len(before)) {
		return false
	}
	s := l.saving(before, after)
	return len(before) == l.Most() || s.isReal() || s.isNegligible()
}

// saving is the time that a change takes off, in milliseconds.
type saving struct {
	stats.Estimate
	of float64 // the time without it
}

func (l Looks) saving(before, after []float64) saving {
	return saving{stats.Shift(before, after, l.alpha()), stats.Median.Estimate(before).Center}
}

func (s saving) isReal() bool {
	return s.HasInterval && (s.Low >= leastChange || s.High <= -leastChange)
}

func (s saving) isNegligible() bool { return s.HasInterval && max(-s.Low, s.High) <= negligible*s.of }
