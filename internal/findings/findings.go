package findings

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/timeline"
)

// Finding is one thing that a run shows.
type Finding struct {
	ID     string
	Text   string // the evidence
	Next   string // what to try
	NotYet string // what not to do yet, if anything
	Stake  time.Duration
}

// The shares of the active time from which a finding speaks.
const (
	ownsShare      = 0.5
	unclaimedShare = 0.3
	largeShare     = 0.2
)

// subject is a run under examination.
type subject struct {
	*timeline.Timeline
	active time.Duration
	mock   bool // the server's delays are made up
}

// holds reports whether part is at least that share of the active time.
func (s subject) holds(part time.Duration, share float64) bool {
	return part > 0 && float64(part) >= share*float64(s.active)
}

// Of returns what the run shows, by the time at stake. mock says that its
// server was the mock, about which there is nothing to advise.
func Of(t *timeline.Timeline, mock bool) []Finding {
	s := subject{t, t.Rows.Active(), mock}
	var serial []Finding
	var shape sync.WaitGroup // This and the loads each go over every call.
	shape.Go(func() { serial = s.serial() })
	servers := s.loadsByServer()
	trouble := slices.Concat(s.queueing(servers), s.errorsBloom(servers))
	shape.Wait()
	findings := slices.Concat(s.localBound(), s.wireBound(), s.retries(), s.unclaimed(), serial, trouble)
	// Time spent in a queue, or on an error, is no gain from overlap.
	if len(trouble) == 0 {
		findings = append(findings, s.overlapPays()...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Stake, a.Stake) })
	return findings
}

// FromRows returns what stage times alone can show. Whether their wire was live is unknown.
func FromRows(rows timeline.Rows) []Finding {
	return subject{Timeline: &timeline.Timeline{Rows: rows}, active: rows.Active()}.localBound()
}
