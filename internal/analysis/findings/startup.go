package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Under stagebar run, the time from the command's start to its first model call is the
// start-up. No prompt or model can change it. Programs that ran and ended in it are
// measured causes. Those that began in it and stayed running are only suspects.

// slowStartUp is how long a start-up must be where no process explains it.
// Runtimes such as Node take a good part of that by themselves.
const slowStartUp = time.Second

// startUp reports where the command took long to make its first model call.
func (s subject) startUp() Finding {
	at := slices.IndexFunc(s.Owners, func(o timeline.Owner) bool { return o.Name == work.OwnerStartUp })
	// A service starts once, and no request waits for that.
	isService := slices.ContainsFunc(s.Nodes, func(n tree.Node) bool { return n.Has(span.Listening) })
	if at < 0 || !s.sawModel() || isService {
		return Finding{}
	}
	whole, charged := s.Owners[at].Time, s.process.InStartUp
	processes := slices.Clone(s.Processes)
	slices.SortStableFunc(processes, func(a, b timeline.Process) int { return cmp.Compare(b.InStartUp, a.InStartUp) })
	processes = slices.DeleteFunc(processes, func(p timeline.Process) bool {
		return ratio(p.InStartUp, whole) < notableShare
	})
	explained := len(processes) > 0 && processes[0].InStartUp >= leastProcessTime
	stake := whole - charged
	// Where slow-process has a part of the start-up, it has already named the program.
	namesProcess := explained && charged == 0
	if !s.hasShare(stake, notableShare) || stake < slowStartUp && !namesProcess {
		return Finding{}
	}

	f := Finding{
		Stake:    stake,
		Evidence: Evidence{Owner: work.OwnerStartUp},
		Text:     fmt.Sprintf("The start-up, before the first model call, takes %s.", s.ofActive(whole)),
		Next:     "it seems to be the agent's own work: try it without plugins or extensions, or keep one session open",
	}
	s.compareWithModel(&f)
	var ran []string
	for _, p := range processes {
		ran = append(ran, fmt.Sprintf("%s (%s)", p.Name, words.Time(p.InStartUp)))
	}
	if len(ran) > 0 {
		f.Text += fmt.Sprintf(" In it ran %s.", words.List(ran, 3))
	}
	if suspects := s.suspects(); len(suspects) > 0 {
		f.Text += fmt.Sprintf(" Suspects, which began in it and stayed running as MCP servers do: %s.",
			words.List(suspects, 3))
		f.Next = "turn the suspects off in the agent's settings, one at a time, and run again"
	}
	if holder := s.holderOfStartUp(whole); holder != nil {
		f.Text += fmt.Sprintf(" %s of it is in the agent's own %s.", words.Time(holder.Length()), holder.Name)
		if strings.Contains(strings.ToLower(holder.Name), "snapshot") { // of the working tree
			f.Next = s.treeAdvice()
		}
	}
	if namesProcess && processes[0].InStartUp > whole/3 {
		f.Next = s.processAdvice(processes[0])
	}
	return f
}

// holderOfStartUp returns the agent's span that has most of the start-up, or nil. Of spans that do
// little but wrap each other, it takes the innermost.
func (s subject) holderOfStartUp(whole time.Duration) (holder *tree.Node) {
	firstCall := slices.IndexFunc(s.Calls, func(c timeline.Call) bool { return c.Kind == work.ModelCall })
	holderAt := int32(tree.None)
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Stage != work.NoStage || !n.TakesTime() || n.End > s.Calls[firstCall].Start || n.Length() <= whole/2 {
			continue
		}
		if holder == nil || n.Length() > holder.Length() ||
			n.Up == holderAt && ratio(n.Length(), holder.Length()) > 1-leastShare {
			holder, holderAt = n, int32(i)
		}
	}
	return holder
}

// suspects returns the helpers that began during the start-up. The agent may have
// waited for them, which cannot be seen from outside.
func (s subject) suspects() (suspects []string) {
	for _, helper := range s.Helpers {
		if helper.InStartUp && !slices.Contains(suspects, helper.Name) {
			suspects = append(suspects, helper.Name)
		}
	}
	return suspects
}
