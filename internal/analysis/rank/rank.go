package rank

import "slices"

// Keep puts value in its place in top, which is in order, and returns at most
// the first most of them.
func Keep[T any](top []T, value T, most int, order func(a, b T) int) []T {
	if len(top) == most && order(value, top[most-1]) >= 0 {
		return top
	}
	at, _ := slices.BinarySearchFunc(top, value, order)
	return slices.Insert(top[:min(len(top), most-1)], at, value)
}

// Percentile returns the value of nearest rank in sorted, which must not be empty:
// the least that at least that percent of the values do not exceed.
func Percentile[T any](sorted []T, percent int) T {
	return sorted[max((len(sorted)*percent+99)/100, 1)-1]
}
