package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// An agent that has left a command running may sleep, look, and sleep again. Each look costs a
// model call, and the last sleep goes on after the command has ended.
//
//	build   |--------------------------|
//	agent     |model|sleep|model|sleep|model|sleep|model|

// polled is how an agent waited for one command.
type polled struct {
	timeline.Process
	polls int
	asked time.Duration // the model calls that asked for nothing but a poll
	calls int           // how many those are
}

// mostPolled returns the command whose polling took the longest. One wait for each run is no polling.
func (s subject) mostPolled() (most polled) {
	byName := map[string]*polled{}
	askers := map[loopKey]timeline.Call{}
	for _, c := range s.Calls {
		loop, name := loopKey{turn: c.Turn, within: c.Within}, c.Facts().Command
		switch {
		case c.Kind == work.ModelCall && !c.Has(span.Aside):
			askers[loop] = c
		case c.Kind == work.ToolCall && c.Has(span.Polls) && name != work.SubAgentWork:
			if byName[name] == nil {
				byName[name] = &polled{}
			}
			byName[name].polls++
			if asker, found := askers[loop]; found && asker.Facts().ToolsAsked.N() <= 1 {
				byName[name].asked, byName[name].calls = plus(byName[name].asked, asker.Length()), byName[name].calls+1
			}
			delete(askers, loop)
		}
	}
	for _, process := range s.Processes {
		p := byName[process.Name]
		if p == nil || process.Name != sleep && (p.polls <= max(process.Runs, 1) || process.Polled < process.Time/2) {
			continue
		}
		if p.Process = process; p.Time+p.asked > most.Time+most.asked {
			most = *p
		}
	}
	return most
}

// sleep is the name of a poll that waits for nothing that is known.
const sleep = "sleep"

// polling reports where the agent waits for a command by asking again and again.
func (s subject) polling() Finding {
	p := s.polled
	stake := min(plus(p.Time, s.wallTime(p.asked)), s.active)
	if stake < slowCall || !s.hasShare(stake, notableShare) {
		return Finding{}
	}
	f := Finding{
		Stake:    stake,
		Evidence: Evidence{Command: p.Name},
		Text: fmt.Sprintf("Waiting for %s owns %s. The agent polled it %s",
			p.Name, s.ofActive(p.Time), words.Count(p.polls, "time")),
	}
	agent := s.agentOf(running(p.Name))
	f.Next = agent.instruct(agent.Wait)
	if p.Name == sleep {
		f.Text = fmt.Sprintf("The agent slept for %s, in %s", s.ofActive(p.Time),
			words.Count(max(p.polls, p.Runs), "call"))
	} else if p.Time > 2*p.asked {
		f.Next = "most of that is the command's own time, so speed it up; against the polling, " + f.Next
	}
	if p.calls > 0 {
		models := count(s.Calls, func(c timeline.Call) bool { return c.Kind == work.ModelCall })
		f.Text += fmt.Sprintf(", and %d of %s (%s) only asked to wait",
			p.calls, words.Count(models, "model call"), words.Time(p.asked))
	}
	f.Text += "."
	s.compareWithModel(&f)
	return f
}
