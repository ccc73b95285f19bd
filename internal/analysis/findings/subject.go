package findings

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// subject is the run that the rules read, with what several rules need to know of it.
type subject struct {
	*timeline.Timeline
	Setting
	mainAgent string // the command of the known coding agent that did most of the work
	active    time.Duration
	servers   [][]request // by server, in the order of sending
	peers     [][]request // the requests that can be compared; see groupPeers
	// process is the slow process, if there is one. The rules for tools and for the
	// start-up leave out the time that it is charged with.
	process timeline.Process
	polled  polled // the same for the command that was polled the longest

	wallPerCallTime float64 // see wallTime
}

func newSubject(t *timeline.Timeline, setting Setting) subject {
	s := subject{Timeline: t, Setting: setting, active: t.Rows.Active() - t.Background}
	s.mainAgent = cmp.Or(setting.Agent, mainAgentOf(t))
	s.wallPerCallTime = wallPerCallTime(t.Calls)
	s.polled = s.mostPolled()
	s.process = s.slowestProcess()
	s.servers = requestsByServer(t.Calls)
	s.peers = groupPeers(s.servers)
	return s
}

// activeCalls yields the calls that own active time, by start. Of a tool that runs a
// sub-agent, the calls inside it count instead. Of a tool that only makes HTTP
// requests, the tool counts.
func activeCalls(calls []timeline.Call) iter.Seq[timeline.Call] {
	runsSubAgent := map[int32]bool{}
	for _, c := range calls {
		if c.Within != tree.None && c.Kind != work.HTTPCall {
			runsSubAgent[c.Within] = true
		}
	}
	return func(yield func(timeline.Call) bool) {
		for _, c := range calls {
			isPartOfTool := c.Within != tree.None && c.Kind == work.HTTPCall
			ownsNoActiveTime := c.Stage == work.Wait || c.CountedWithFirst
			if isPartOfTool || runsSubAgent[c.Index] || ownsNoActiveTime {
				continue
			}
			if !yield(c) {
				return
			}
		}
	}
}

// longestByOffset is the longest run in which a time from its start is easier to find than a date.
const longestByOffset = 24 * time.Hour

// place says where to find a call: by its number in its turn, and its start.
func (s subject) place(r request) string {
	name, turn := fmt.Sprintf("%s call %d", r.Kind, s.CallNumbers()[r.index]), &s.Turns[r.Turn]
	if len(s.Turns) > 1 {
		name += fmt.Sprint(" of turn ", turn.Number)
	}
	isOfAnother := func(t timeline.Turn) bool { return t.Session != turn.Session }
	if turn.Session != "" && slices.ContainsFunc(s.Turns, isOfAnother) {
		name += fmt.Sprintf(" in session %.8s", turn.Session)
	}
	if time.Duration(s.End-s.Start) > longestByOffset {
		return fmt.Sprintf("%s (%s)", name, words.Moment(time.Unix(0, r.Start)))
	}
	return fmt.Sprintf("%s (at %s)", name, words.Time(time.Duration(r.Start-s.Start)))
}

// underRun reports whether the agent was measured from outside, by someone who
// may not be able to edit it.
func (s subject) underRun() bool { return s.Command != tree.None }

// sawModel reports whether any model call was seen. If not, time that seems to be
// local may well be the model's, so nothing is said for or against the model.
func (s subject) sawModel() bool {
	return s.anyCall(func(c timeline.Call) bool { return c.Kind == work.ModelCall })
}

func (s subject) anyCall(is func(timeline.Call) bool) bool { return slices.ContainsFunc(s.Calls, is) }

// owner returns an owner of a stage's time, or the zero Owner.
func (s subject) owner(stage work.Stage, name string) timeline.Owner {
	for _, o := range s.Owners {
		if o.Stage == stage && o.Name == name {
			return o
		}
	}
	return timeline.Owner{}
}
