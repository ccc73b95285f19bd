// Package interval is the arithmetic of stretches of time: their union, its gaps and its length.
package interval

import (
	"cmp"
	"slices"
	"sort"
)

// Interval is a stretch of time, in Unix nanoseconds.
type Interval struct{ Start, End int64 }

// Length returns how long it is, in nanoseconds.
func (i Interval) Length() int64 { return i.End - i.Start }

// Set is intervals that do not touch, in order. [Union] makes one.
type Set []Interval

// Union returns the time that any of parts covers. It reorders parts.
func Union(parts []Interval) (union Set) {
	slices.SortFunc(parts, func(a, b Interval) int { return cmp.Compare(a.Start, b.Start) })
	for _, part := range parts {
		last := len(union) - 1
		if last >= 0 && part.Start <= union[last].End {
			union[last].End = max(union[last].End, part.End)
		} else if part.Start < part.End {
			union = append(union, part)
		}
	}
	return union
}

// Gaps returns the parts of within that none of the intervals covers.
//
//	all      |----|    |--|
//	within      |-------------|
//	gaps          |----|  |---|
func (all Set) Gaps(within Interval) (gaps Set) {
	at := within.Start
	first := sort.Search(len(all), func(i int) bool { return all[i].End > at })
	for _, covered := range all[first:] {
		if covered.Start >= within.End {
			break
		}
		if covered.Start > at {
			gaps = append(gaps, Interval{at, covered.Start})
		}
		at = covered.End
	}
	if at < within.End {
		gaps = append(gaps, Interval{at, within.End})
	}
	return gaps
}

// Length returns the time that the intervals cover, in nanoseconds.
func (all Set) Length() (length int64) {
	for _, part := range all {
		length += part.End - part.Start
	}
	return length
}
