package findings

import (
	"maps"
	"math"
	"slices"
)

// A trace with a broken clock can hold calls that last for decades, and a few of
// those overflow an int64. So the rules add and multiply with plus and scale,
// which stop at the largest value.

// plus adds two amounts of zero or more.
func plus[T ~int64](a, b T) T {
	if a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}

// scale multiplies an amount of zero or more.
func scale[T ~int64](amount T, factor float64) T {
	product := math.Round(float64(amount) * factor)
	if product >= math.MaxInt64 {
		return math.MaxInt64
	}
	return T(product)
}

// ratio returns part over whole, or 0 where there is no whole.
func ratio[T ~int | ~int64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// largestOf returns the largest amount above zero, with its key. Of equal ones it takes the first key in order.
func largestOf(amounts map[string]int64) (key string, amount int64) {
	for _, candidate := range slices.Sorted(maps.Keys(amounts)) {
		if amounts[candidate] > amount {
			key, amount = candidate, amounts[candidate]
		}
	}
	return key, amount
}

func count[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}
