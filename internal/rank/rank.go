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
