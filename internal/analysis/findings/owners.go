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

// The rules in this file name the local work that passes for a slow model. Their
// reader may be running someone else's agent, so no next step needs its code.

const (
	// A tool is slow from leastToolTime on, if it owns mainToolShare of the active
	// time, or a smaller share in calls that average slowCall. See isSlowTool.
	leastToolTime = 500 * time.Millisecond
	mainToolShare = 1.0 / 3
	slowCall      = time.Second
	// A process is slow from leastProcessTime on, if it owns processShare, and
	// from slowCall on if it owns notableShare.
	leastProcessTime = 300 * time.Millisecond
	processShare     = 0.15
)

// searchers are the programs whose time grows with the working tree.
var searchers = []string{"git", "rg", "grep", "find", "fd", "ag", "ugrep", "bfs"}

// notOfTheTree are git's subcommands that rather wait for the network, or for hooks.
var notOfTheTree = []string{"git clone", "git fetch", "git pull", "git push", "git commit"}

func scansTree(process string) bool {
	return slices.Contains(searchers, program(process)) && !slices.Contains(notOfTheTree, process)
}

func program(process string) string {
	name, _, _ := strings.Cut(process, " ")
	return name
}

// slowestProcess returns the zero Process if none is slow. It passes over one that
// ran only in the start-up, which has a rule of its own.
func (s subject) slowestProcess() timeline.Process {
	isSlow := func(p timeline.Process) bool {
		large := p.Time >= leastProcessTime && s.holds(p.Time, processShare) || p.Time >= slowCall && s.holds(p.Time, notableShare)
		return large && ratio(p.InStartUp, p.Time) < 1-leastShare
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

// slowProcess speaks where one program that the agent starts takes much of the run.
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
		Next:  s.processCure(p),
	}
	s.weighAgainstModel(&f)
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

func (s subject) processCure(p timeline.Process) string {
	isHelper := slices.ContainsFunc(s.Helpers, func(h timeline.Helper) bool { return h.Name == p.Name })
	switch {
	case p.Hook:
		return fmt.Sprintf("%s is a hook: make it quicker, let it run in the background, or take it out of the agent's settings", p.Name)
	case isHelper:
		return fmt.Sprintf("%s stays running beside the agent, as an MCP or language server does: turn it off in the agent's settings if this work does not need it", p.Name)
	case scansTree(p.Name):
		return s.treeCure()
	case p.InStartUp > p.Time/2: // It runs before the first model call, so no instruction to the model can stop it.
		return fmt.Sprintf("the agent runs %s as it starts: look for a setting that turns that off, or keep one session open", p.Name)
	}
	return fmt.Sprintf("time %s by itself and speed it up, or tell the agent in its instructions to run it less often, or on less", p.Name)
}

// treeCure is the next step where the size of the working tree is the likely cause.
func (s subject) treeCure() string {
	if len(s.LargeFolders) == 0 {
		return "look for large folders in the working tree that are not ignored, or start the agent in a smaller one"
	}
	folders := make([]string, len(s.LargeFolders))
	for i, folder := range s.LargeFolders {
		folders[i] = fmt.Sprintf("%s holds %s", folder.Name, words.Count(folder.Files, "file"))
	}
	return words.List(folders, 3) + " that git does not ignore: add what the agent does not need to .gitignore"
}

// ifOutweighsModel holds where a finding has more at stake than a model of twice the speed would save.
const ifOutweighsModel condition = "it outweighs the model"

// weighAgainstModel adds advice against a faster model, if the finding outweighs it.
func (s subject) weighAgainstModel(f *Finding) {
	saving := s.Rows.Stage(work.Wire) / 2
	if f.Stake > saving && s.sawModel() && !s.mock {
		f.NotYet = "buy a faster model: twice the speed saves only " + words.Time(saving)
		f.meets = append(f.meets, ifOutweighsModel)
	}
}

// slowestTool returns the tool that owns the most, apart from the time of the slow process.
func (s subject) slowestTool() (tool timeline.Owner, stake time.Duration) {
	for _, owner := range s.Owners {
		own := owner.Time - timeBeside(owner, s.process.Name)
		if owner.Kind == work.ToolCall && owner.Stage != work.Wait && own > stake {
			tool, stake = owner, own
		}
	}
	return tool, stake
}

func (s subject) isSlowTool(tool timeline.Owner, stake time.Duration) bool {
	switch {
	case stake < leastToolTime:
		return false
	case stake < scale(slowCall, float64(tool.Count)):
		return s.holds(stake, mainToolShare)
	case tool.Stage == work.Walk && len(s.LargeFolders) > 0:
		// The folder is a likely cause with a plain cure, so the share is that of a slow process.
		return s.holds(stake, notableShare)
	}
	return s.holds(stake, largeShare)
}

// slowTool speaks where one tool takes much of the run.
func (s subject) slowTool() Finding {
	tool, stake := s.slowestTool()
	if !s.isSlowTool(tool, stake) {
		return Finding{}
	}
	owns := "owns"
	if tool.Inferred {
		owns = "owns at most"
	}
	f := Finding{
		Stake: stake,
		Text:  fmt.Sprintf("The tool %s %s %s, in %s.", tool.Name, owns, s.ofActive(tool.Time), words.Count(tool.Count, "call")),
		Next:  fmt.Sprintf("speed up what %s runs or asks, or tell the agent in its instructions to call it less often, or on less", tool.Name),
	}
	s.weighAgainstModel(&f)
	searches := tool.Stage == work.Walk
	if len(tool.Processes) > 0 && tool.Processes[0].Time > tool.Time/2 {
		f.Text += fmt.Sprintf(" Most of that is %s.", tool.Processes[0].Name)
		searches = searches || scansTree(tool.Processes[0].Name)
	}
	if searches {
		f.Next = s.treeCure()
	}
	if tool.Inferred && s.Interactive {
		f.Text += " If it asked for your approval, that wait is in this time: from outside, the two cannot be told apart."
		f.Next = "if it did ask, allow the tool in the agent's settings; if not, " + f.Next
		f.NotYet = ""
	}
	return f
}
