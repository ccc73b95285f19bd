package processes

import (
	"time"

	"github.com/stagebar/stagebar/internal/model/command"
)

const (
	// A filter that computes for less than this share of its life was waiting.
	waitingShare = 0.2
	// The programs of a pipeline start within this time, and this many places, of each other.
	pipelineLag   = 5 * Interval
	pipelineWidth = 8
)

// startOf returns from when the i-th child of a shell counts, and whether it does at all.
// A waiting filter would otherwise take half the time of the program that it waits for,
// so it counts only once that has ended. Of filters that all wait, the first stands.
func (p *process) startOf(i int) (start time.Time, counts bool) {
	child := p.children[i]
	if !p.isShell() || !child.isWaitingFilter() {
		return child.Start, true
	}
	start = child.Start
	for j := max(i-pipelineWidth, 0); j < min(i+pipelineWidth, len(p.children)); j++ {
		other := p.children[j]
		together := j != i && other.Start.Sub(child.Start).Abs() < pipelineLag
		if together && (j < i || !other.isWaitingFilter()) && other.End.After(start) {
			start = other.End
		}
	}
	return start, start.Equal(child.Start) || child.End.Sub(start) >= sampledBelow
}

func (p *process) isWaitingFilter() bool {
	return command.IsFilter(p.name) && p.cpu().Seconds() < waitingShare*p.Length().Seconds()
}
