package overlap

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Trip is a model call that only asked for reads which an earlier reply could have asked for.
type Trip struct {
	timeline.Call
	Tools Group
}

// NeedlessTrips returns the trips of a run.
//
//	recorded   |model|read a|model|read b|model|       b's name was known before a's result
//	at once    |model|read a|read b|model|
func NeedlessTrips(t *timeline.Timeline) (trips []Trip) {
	if !slices.ContainsFunc(t.Calls, func(c timeline.Call) bool { return c.Facts().ResultsNotNeeded.N() > 0 }) {
		return nil
	}
	// By the call that has their last results: how many reads one reply could have asked for.
	reads := map[int32]int64{}
	for r := range rounds(t) {
		before := reads[r.asker.Index]
		delete(reads, r.asker.Index)
		mayWrite := slices.ContainsFunc(r.tools, func(i int32) bool { return EffectOf(&t.Nodes[i]) != work.Reads })
		// Where the counts differ, two conversations ran side by side, and the round is not one.
		if mayWrite || r.asker.Facts().ToolsAsked.N() != int64(len(r.tools)) {
			continue
		}
		if before > 0 && r.answer.Facts().ResultsNotNeeded.N() >= before {
			trips = append(trips, Trip{r.asker, r.tools})
		} else {
			before = 0
		}
		reads[r.answer.Index] = before + int64(len(r.tools))
	}
	return trips
}
