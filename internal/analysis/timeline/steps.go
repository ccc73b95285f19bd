package timeline

import "time"

// Step is a change in the number of calls in flight.
type Step struct {
	At       time.Duration // since the run's start
	InFlight int
}

// Steps is occupancy over time.
type Steps []Step

// Peak returns the most calls in flight at once.
func (steps Steps) Peak() (peak int) {
	for _, step := range steps {
		peak = max(peak, step.InFlight)
	}
	return peak
}

// Mean returns the time-weighted mean over the time when anything was in flight.
func (steps Steps) Mean() float64 {
	var area, busy float64
	for i := 1; i < len(steps); i++ {
		if level := steps[i-1].InFlight; level > 0 {
			length := float64(steps[i].At - steps[i-1].At)
			area += length * float64(level)
			busy += length
		}
	}
	if busy == 0 {
		return 0
	}
	return area / busy
}
