package timeline

import (
	"cmp"
	"slices"
)

// moment is something that happens to a node during a sweep.
type moment struct {
	at   int64
	node int32
	what int8
}

// sortMoments sorts by time, and within an instant by what happens.
func sortMoments(moments []moment) {
	slices.SortFunc(moments, func(a, b moment) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.node, b.node))
	})
}
