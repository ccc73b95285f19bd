package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/command"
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

// certain returns the part of a process's time that cannot have been a person's.
func certain(p timeline.Process) time.Duration { return p.Time - p.Doubtful }

// slowestProcess returns the longest slow process, or the zero Process. It passes over those that
// have a rule of their own: a hook, one that was polled, and one that ran only in the start-up.
func (s subject) slowestProcess() (slowest timeline.Process) {
	isSlow := func(p timeline.Process) bool {
		large := certain(p) >= leastProcessTime && s.hasShare(certain(p), processShare)
		long := certain(p) >= slowCall && s.hasShare(certain(p), notableShare)
		onlyInStartUp := ratio(p.InStartUp, p.Time) >= 1-leastShare
		return (large || long) && !onlyInStartUp && !p.Hook &&
			!slices.Contains([]string{s.polled.Name, sleep, work.SubAgentWork}, p.Name)
	}
	for _, p := range s.Processes {
		if isSlow(p) && certain(p) > certain(slowest) {
			slowest = p
		}
	}
	if slowest.Time > 0 {
		return slowest
	}
	// Agents spread their bookkeeping over many of git's subcommands.
	git := timeline.Process{Name: "git"}
	for _, p := range s.Processes {
		if work.IsSearchProgram(p.Name) && program(p.Name) == git.Name {
			git.Time, git.InStartUp, git.Runs = git.Time+p.Time, git.InStartUp+p.InStartUp, git.Runs+p.Runs
			git.Sampled, git.Doubtful = git.Sampled || p.Sampled, git.Doubtful+p.Doubtful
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
	inBackground := timeBeside(s.owner(work.Tool, work.OwnerBackground), p.Name) > p.Time/2
	if p.Runs > 2 && !inBackground && p.Typical.Known() && p.Doubtful == 0 {
		runs += " of typically " + words.Time(time.Duration(p.Typical.N()))
	}
	f := Finding{
		Stake:    certain(p),
		Evidence: Evidence{Command: p.Name},
		Text:     fmt.Sprintf("%s %s %s, in %s.", p.Name, ownsAtLeast(p.Doubtful, p.Time), s.ofActive(certain(p)), runs),
		Next:     s.processAdvice(p),
	}
	if p.Doubtful == 0 && ratio(p.Length-p.Time, p.Length) > notableShare {
		f.Text += fmt.Sprintf(" It ran for %s in all, partly beside other work.", words.Time(p.Length))
	}
	if inBackground {
		f.Text = fmt.Sprintf("The agent had nothing to do for %s, until %s had ended.", s.ofActive(p.Time), p.Name)
		f.Next = "time it by itself and speed it up, or give the agent other work meanwhile"
	}
	s.compareWithModel(&f)
	for _, owner := range s.Owners {
		if owner.Kind == work.ToolCall && !command.IsShellTool(owner.Name) && timeBeside(owner, p.Name) > p.Time/2 {
			f.Text += fmt.Sprintf(" Most of that is in the tool %s.", owner.Name)
			break
		}
	}
	return f
}

// ownsAtLeast returns the verb for a time from which the doubtful part has been taken.
func ownsAtLeast(doubtful, all time.Duration) string {
	if ratio(doubtful, all) >= leastShare {
		return "owns at least"
	}
	return "owns"
}

// timeBeside returns the part of an owner's time in which a process ran. The name
// of a program stands for all of its subcommands.
func timeBeside(owner timeline.Owner, process string) (length time.Duration) {
	for _, share := range owner.Processes {
		if share.Name == process || program(share.Name) == process && work.IsSearchProgram(share.Name) {
			length += share.Time - share.Doubtful
		}
	}
	return length
}

func (s subject) processAdvice(p timeline.Process) string {
	agent := s.agentOf(running(p.Name))
	isHelper := slices.ContainsFunc(s.Helpers, func(h timeline.Helper) bool { return h.Name == p.Name && h.InStartUp })
	switch {
	case isHelper:
		return fmt.Sprintf("%s stays running beside the agent, as an MCP or language server does: "+
			"if this work does not need it, %s", p.Name, agent.MCP)
	case work.IsSearchProgram(p.Name):
		return s.treeAdvice()
	case p.InStartUp > p.Time/2:
		// It runs before the first model call, so no instruction to the model can stop it.
		return fmt.Sprintf("the agent runs %s as it starts: look for a setting that turns that off, or keep one session open",
			p.Name)
	case command.WaitsForRemote(p.Name):
		cause := "another machine"
		if program(p.Name) == "git" {
			cause += ", or for git's hooks"
		}
		return fmt.Sprintf("%s waits for %s. Time it by itself; if the agent need not wait, %s",
			p.Name, cause, agent.instruct("Run "+p.Name+" once, at the end, or in the background."))
	case p.Runs < 2:
		return fmt.Sprintf("time %s by itself, and speed it up; if the agent need not wait for it, %s",
			p.Name, agent.instruct("Run "+p.Name+" in the background."))
	case command.IsTest(p.Name):
		return agent.instruct("While you work, run only the tests of what you changed. Run all of " + p.Name +
			" once, at the end.")
	case !command.IsHarmless(p.Name): // Only a build or a check is known to work on a part of the project.
		return fmt.Sprintf("time %s by itself and speed it up, or, if it is run more often than it is needed, %s",
			p.Name, agent.instruct("Run "+p.Name+" only when you must."))
	}
	return fmt.Sprintf("time %s by itself and speed it up, or %s",
		p.Name, agent.instruct("Run "+p.Name+" less often, and only on what you changed."))
}
