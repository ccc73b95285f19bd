package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// The time of a program that the agent starts, such as git or a hook, is easily taken
// for a slow model. The timeline has each program's time, so the rule names the longest.
// Its reader may be running someone else's agent, so no advice needs the agent's code.

const (
	// A process is slow from leastProcessTime on, if it owns processShare, and
	// from slowCall on if it owns notableShare.
	leastProcessTime = 300 * time.Millisecond
	processShare     = 0.15
)

func program(process string) string {
	name, _, _ := strings.Cut(process, " ")
	return name
}

// slowestProcess returns the longest slow process, or the zero Process. It passes over one that
// ran only in the start-up, which has a rule of its own.
func (s subject) slowestProcess() timeline.Process {
	isSlow := func(p timeline.Process) bool {
		large := p.Time >= leastProcessTime && s.hasShare(p.Time, processShare)
		long := p.Time >= slowCall && s.hasShare(p.Time, notableShare)
		onlyInStartUp := ratio(p.InStartUp, p.Time) >= 1-leastShare
		return (large || long) && !onlyInStartUp
	}
	at := slices.IndexFunc(s.Processes, isSlow)
	if at >= 0 {
		return s.Processes[at]
	}
	// Agents spread their bookkeeping over many of git's subcommands.
	git := timeline.Process{Name: "git"}
	for _, p := range s.Processes {
		if program(p.Name) == git.Name {
			git.Time, git.InStartUp, git.Runs = git.Time+p.Time, git.InStartUp+p.InStartUp, git.Runs+p.Runs
			git.Sampled = git.Sampled || p.Sampled
		}
	}
	if !isSlow(git) {
		return timeline.Process{}
	}
	return git
}

// slowProcess reports where one program that the agent starts takes much of the run.
func (s subject) slowProcess() Finding {
	p := s.process
	if p.Time == 0 {
		return Finding{}
	}
	runs := words.Count(p.Runs, "run")
	if p.Sampled {
		runs = "at least " + runs
	}
	f := Finding{
		Stake: p.Time,
		Text:  fmt.Sprintf("%s owns %s, in %s.", p.Name, s.ofActive(p.Time), runs),
		Next:  s.processAdvice(p),
	}
	s.compareWithModel(&f)
	for _, owner := range s.Owners {
		if owner.Kind == work.ToolCall && timeBeside(owner, p.Name) > p.Time/2 {
			f.Text += fmt.Sprintf(" Most of that is in the tool %s.", owner.Name)
			break
		}
	}
	return f
}

// timeBeside returns the part of an owner's time in which a process ran. The name
// of a program stands for all of its subcommands.
func timeBeside(owner timeline.Owner, process string) (length time.Duration) {
	for _, share := range owner.Processes {
		if share.Name == process || program(share.Name) == process {
			length += share.Time
		}
	}
	return length
}

func (s subject) processAdvice(p timeline.Process) string {
	isHelper := slices.ContainsFunc(s.Helpers, func(h timeline.Helper) bool { return h.Name == p.Name })
	switch {
	case p.Hook:
		return fmt.Sprintf("%s is a hook: make it quicker, let it run in the background, "+
			"or take it out of the agent's settings", p.Name)
	case isHelper:
		return fmt.Sprintf("%s stays running beside the agent, as an MCP or language server does: "+
			"turn it off in the agent's settings if this work does not need it", p.Name)
	case work.IsSearchProgram(p.Name):
		return s.treeAdvice()
	case p.InStartUp > p.Time/2:
		// It runs before the first model call, so no instruction to the model can stop it.
		return fmt.Sprintf("the agent runs %s as it starts: look for a setting that turns that off, or keep one session open",
			p.Name)
	}
	return fmt.Sprintf("time %s by itself and speed it up, "+
		"or tell the agent in its instructions to run it less often, or on less", p.Name)
}
