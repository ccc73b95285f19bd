package capture

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
)

// The command does no work while it is stopped, as by Ctrl-Z, or while the machine sleeps. Mostly
// we stand still with it, and see only that a tick came late. A busy machine delays a tick too,
// so it takes a second sign: we were told to continue, or the wall clock ran on without the
// monotonic one.
const (
	stopTick = 100 * time.Millisecond
	// leastStop is more than an ordinary tick is late.
	leastStop = 500 * time.Millisecond
)

// stops collects the stretches in which the command stood still.
type stops struct {
	done    chan struct{}
	running sync.WaitGroup

	mu   sync.Mutex
	seen []processes.Period
}

func watchStops() *stops {
	s, continued := &stops{done: make(chan struct{})}, make(chan os.Signal, 1)
	notifyOfContinuing(continued)
	s.running.Go(func() {
		defer signal.Stop(continued)
		s.follow(continued)
	})
	return s
}

func (s *stops) follow(continued <-chan os.Signal) {
	ticker := time.NewTicker(stopTick)
	defer ticker.Stop()
	for last, going := time.Now(), true; going; {
		select {
		case <-s.done:
			going = false
		case <-ticker.C:
		}
		now := time.Now()
		passed := now.Round(0).Sub(last.Round(0)) // by the wall clock
		if passed > leastStop && (passed-now.Sub(last) > leastStop/2 || arrives(continued)) {
			s.add(last.Add(stopTick/2), now)
		}
		last = now
	}
}

// arrives reports whether a signal has come, or does so at once. It may be a moment behind the tick.
func arrives(signals <-chan os.Signal) bool {
	select {
	case <-signals:
		return true
	case <-time.After(stopTick):
		return false
	}
}

func (s *stops) add(from, to time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, processes.Period{Start: from.Round(0), End: to.Round(0)})
}

func (s *stops) soFar() []processes.Period {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *stops) stop() []processes.Period {
	close(s.done)
	s.running.Wait()
	return s.soFar()
}
