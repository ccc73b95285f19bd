package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// subject is the run that the rules read, with what several rules need to know of it.
type subject struct {
	*timeline.Timeline
	active time.Duration
	mock   bool // the server's delays are made up
	// overlap is the wall time that a unit of a call's time stands for: 1 in a
	// serial run, and 0.25 where four calls ran at once throughout.
	overlap float64
	servers [][]request // by server, in the order of sending
	peers   [][]request // the requests that can be compared; see groupPeers
	// process is the slow process, if there is one. The rules for tools and for the
	// start-up leave out the time that it is charged with.
	process timeline.Process
}

func newSubject(t *timeline.Timeline, mock bool) subject {
	s := subject{Timeline: t, active: t.Rows.Active() - t.Chores, mock: mock}
	var callTime float64
	for _, c := range t.Calls {
		if c.Within == span.None {
			callTime += float64(c.Length())
		}
	}
	s.overlap = min(1, float64(s.active)/max(callTime, 1))
	s.process = s.slowestProcess()
	s.servers = requestsByServer(t.Calls)
	s.peers = groupPeers(s.servers)
	return s
}

// place says where to find a call: by its number among those of its kind, and its start.
func (s subject) place(r request) string {
	number := 1
	for _, c := range s.Calls[:r.index] {
		if c.Kind == r.Kind {
			number++
		}
	}
	return fmt.Sprintf("%s call %d (at %s)", r.Kind, number, words.Time(time.Duration(r.Start-s.Start)))
}

// underRun reports whether the agent was measured from outside, by someone who
// may not be able to edit it.
func (s subject) underRun() bool { return s.Command != span.None }

// sawModel reports whether any model call was seen. If not, time that seems to be
// local may well be the model's, so nothing is said for or against the model.
func (s subject) sawModel() bool {
	return s.anyCall(func(c timeline.Call) bool { return c.Kind == work.ModelCall })
}

func (s subject) anyCall(is func(timeline.Call) bool) bool { return slices.ContainsFunc(s.Calls, is) }
