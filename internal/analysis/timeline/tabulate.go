package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// tabulate rounds the buckets into rows, and adds bytes and file counts.
func (t *Timeline) tabulate(buckets [bucketCount]float64) Rows {
	phases, stages := buckets[:phaseBuckets], buckets[phaseBuckets:]
	for _, length := range phases {
		stages[work.Wire] += length
	}
	wall := time.Duration(t.End - t.Start)
	if t.AddsUp {
		var sum float64
		for _, length := range stages {
			sum += length
		}
		wall = max(wall, time.Duration(min(sum, math.MaxInt64/2)))
	}
	stageTimes := apportion(stages, wall.Round(time.Microsecond))
	phaseTimes := apportion(phases, stageTimes[work.Wire])

	var sums [work.Idle + 1]struct {
		occurred     bool
		bytes, files maybe.Int
	}
	var sent, received maybe.Int
	for i := range t.Nodes {
		n := &t.Nodes[i]
		sum, facts := &sums[n.Stage], n.Facts()
		sum.occurred = true
		sum.bytes = sum.bytes.Plus(facts.Bytes.Or(facts.BytesOut.Plus(facts.BytesIn)))
		sum.files = sum.files.Plus(facts.Files)
		if n.Stage == work.Wire {
			sent, received = sent.Plus(facts.BytesOut), received.Plus(facts.BytesIn)
		}
	}

	rows := make(Rows, 0, bucketCount)
	zero := maybe.Of(0)
	for stage := work.Walk; stage <= work.Idle; stage++ {
		sum := sums[stage]
		// A stage that never ran has handled no bytes. For one that did, they may be unknown.
		if !sum.occurred || stage == work.Wait {
			sum.bytes = sum.bytes.Or(zero)
		}
		rows = append(rows, Row{stage.String(), stageTimes[stage], sum.bytes, sum.files})
		if stage != work.Wire {
			continue
		}
		for phase := range work.Unphased + 1 {
			row := Row{Name: phase.Row(), Time: phaseTimes[phase]}
			switch {
			case !sum.bytes.Known():
			case phase == work.Send:
				row.Bytes = sent.Or(zero)
			case phase == work.Stream:
				row.Bytes = received.Or(zero)
			case phase == work.Unphased:
				row.Bytes = maybe.Of(sum.bytes.N() - sent.N() - received.N())
			default:
				row.Bytes = zero
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// apportion rounds nanoseconds to microseconds that add up to total, by giving
// the spare ones to the largest remainders.
func apportion(parts []float64, total time.Duration) []time.Duration {
	rounded := make([]time.Duration, len(parts))
	apportionInto(rounded, parts, total)
	return rounded
}

func apportionInto(rounded []time.Duration, parts []float64, total time.Duration) {
	order := make([]int, 0, bucketCount)
	largest := 0
	for i, part := range parts {
		rounded[i] = time.Duration(part).Truncate(time.Microsecond)
		total -= rounded[i]
		if part > 0 {
			order = append(order, i)
		}
		if part > parts[largest] {
			largest = i
		}
	}
	if total == 0 {
		return
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(parts[b]-float64(rounded[b]), parts[a]-float64(rounded[a]))
	})
	for _, i := range order {
		if total > 0 {
			rounded[i] += time.Microsecond
			total -= time.Microsecond
		}
	}
	rounded[largest] += total // Floats lose nanoseconds over months.
}
