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

// Finding is one thing that a run shows.
type Finding struct {
	ID     string
	Text   string // the evidence
	Next   string // what to try
	NotYet string // what not to do yet, if anything
	Stake  time.Duration

	meets []condition // which of its row's conditions hold in this run
}

// The shares of the active time from which a rule speaks.
const (
	ownsShare    = 0.5
	largeShare   = 0.2
	notableShare = 0.1
	leastShare   = 0.05
)

// noise is the delay that a busy machine explains as well as any cause does.
const noise = 20 * time.Millisecond

// subject is a run under examination, with what several rules need to know of it.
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

// Of returns what the run shows, the most important first. mock says that its
// server's delays were made up, so that there is nothing to advise about its speed.
func Of(t *timeline.Timeline, mock bool) []Finding {
	return newSubject(t, mock).apply(table)
}

// apply tries the rules of some rows, and ranks what they find.
func (s subject) apply(rows []row) []Finding {
	var matches []match
	for _, r := range rows {
		if r.aboutSpeed && s.mock {
			continue
		}
		if f := r.rule(s); !f.silent() {
			f.ID = r.id
			matches = append(matches, match{f, r})
		}
	}
	return s.rank(matches)
}

// FromRows returns what stage times alone can show. Whether their wire was live is unknown.
func FromRows(rows timeline.Rows) []Finding {
	s := subject{Timeline: &timeline.Timeline{Rows: rows, Command: span.None}, active: rows.Active()}
	return s.apply(slices.DeleteFunc(slices.Clone(table), func(r row) bool { return !r.fromRows }))
}

// silent reports whether f is the zero Finding, which a rule returns where it has nothing to say.
func (f Finding) silent() bool { return f.Text == "" }

// larger returns the finding with more at stake.
func larger(a, b Finding) Finding {
	if a.silent() || !b.silent() && b.Stake > a.Stake {
		return b
	}
	return a
}

// holds reports whether part is at least that share of the active time.
func (s subject) holds(part time.Duration, share float64) bool {
	return part > 0 && float64(part) >= share*float64(s.active)
}

// matters reports whether a saving is worth the reader's attention.
func (s subject) matters(saving time.Duration) bool {
	return saving >= noise && s.holds(saving, leastShare)
}

// onTheWall turns time that was added up over parallel calls into wall time.
func (s subject) onTheWall(callTime time.Duration) time.Duration {
	return min(scale(callTime, s.overlap), s.active)
}

func (s subject) ofActive(part time.Duration) string {
	return fmt.Sprintf("%s, %s of the active time", words.Time(part), words.Share(part, s.active))
}

// place says where to find a call: by its number among those of its kind, and its start.
func (s subject) place(r request) string {
	number := 1
	for _, c := range s.Calls[:r.row] {
		if c.Kind == r.Kind {
			number++
		}
	}
	return fmt.Sprintf("%s call %d (at %s)", r.Kind, number, words.Time(time.Duration(r.Start-s.Start)))
}

// underRun reports whether the agent was measured from outside, by someone who
// may not be able to edit it.
func (s subject) underRun() bool { return s.Command != span.None }

func (s subject) sawModel() bool {
	return s.anyCall(func(c timeline.Call) bool { return c.Kind == work.ModelCall })
}

// unlessModelUnseen returns a word about the model only if a model call was seen.
// Otherwise the time that seems to be local may well be the model's.
func (s subject) unlessModelUnseen(text string) string {
	if !s.sawModel() {
		return ""
	}
	return text
}

func (s subject) anyCall(is func(timeline.Call) bool) bool { return slices.ContainsFunc(s.Calls, is) }
