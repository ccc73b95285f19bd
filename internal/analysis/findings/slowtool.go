package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Tools take time in any healthy run. One is worth naming if it owns much of the run,
// and sooner if each of its calls is slow. The time in which the slow process ran is
// left out, since slow-process names that more exactly.

const (
	// A tool is slow from leastToolTime on, if it owns mainToolShare of the active
	// time, or a smaller share in calls that average slowCall. See isSlowTool.
	leastToolTime = 500 * time.Millisecond
	mainToolShare = 1.0 / 3
	slowCall      = time.Second
)

// slowTool reports where one tool takes much of the run.
func (s subject) slowTool() Finding {
	tool, stake := s.slowestTool()
	if stake == 0 {
		return s.unseenSubAgents()
	}
	owns := ownsAtLeast(tool.Doubtful, tool.Time)
	if tool.Inferred {
		owns = "owns at most"
	}
	agent := s.agentOf(named(tool.Name))
	f := Finding{
		Stake:    stake,
		Evidence: Evidence{Owner: tool.Name},
		Text: fmt.Sprintf("The tool %s %s %s, in %s.",
			tool.Name, owns, s.ofActive(tool.Time-tool.Doubtful), words.Count(tool.Count, "call")),
		Next: fmt.Sprintf("speed up what %s runs or asks, or %s", tool.Name,
			agent.instruct("Call "+tool.Name+" less often, and on less.")),
	}
	s.compareWithModel(&f)
	searches := work.IsSearchTool(tool.Stage)
	switch shares := tool.Processes; {
	case len(shares) > 0 && shares[0].Time > tool.Time/2:
		f.Text += fmt.Sprintf(" Most of that is %s.", shares[0].Name)
		searches = searches || work.IsSearchProgram(shares[0].Name)
	case len(shares) > 1 && command.IsShellTool(tool.Name):
		f.Text += fmt.Sprintf(" It is spread over %s.", listShares(shares, "run"))
		f.Next = fmt.Sprintf("no one command is to blame; the longest is %s, so %s", shares[0].Name,
			s.processAdvice(timeline.Process{Name: shares[0].Name, Runs: shares[0].Runs, Time: shares[0].Time}))
		f.weight = stake / 2 // as for the model, whose time is as widely spread
	}
	if searches {
		f.Next = s.treeAdvice()
	}
	return f
}

// slowestTool returns the slow tool that owns the most, apart from the time that is doubtful or that another rule has.
func (s subject) slowestTool() (tool timeline.Owner, stake time.Duration) {
	for _, owner := range s.Owners {
		if owner.Kind != work.ToolCall || owner.Stage == work.Wait || command.IsPollTool(owner.Name) {
			continue
		}
		own := owner.Time - owner.Doubtful
		for _, name := range slices.Compact([]string{s.process.Name, s.polled.Name, work.SubAgentWork}) {
			own -= timeBeside(owner, name)
		}
		if own > stake && s.isSlowTool(owner, own) {
			tool, stake = owner, own
		}
	}
	return tool, stake
}

// unseenSubAgents reports the time in which the agent waited for sub-agents whose own calls are not in the input.
func (s subject) unseenSubAgents() Finding {
	at := slices.IndexFunc(s.Processes, func(p timeline.Process) bool { return p.Name == work.SubAgentWork })
	if at < 0 || s.Processes[at].Time < slowCall || !s.hasShare(s.Processes[at].Time, mainToolShare) {
		return Finding{}
	}
	return Finding{
		Stake:    s.Processes[at].Time,
		Evidence: Evidence{Command: work.SubAgentWork},
		Text: fmt.Sprintf("Sub-agents own %s. Their own logs are missing, so what they did is not known.",
			s.ofActive(s.Processes[at].Time)),
		Next: "each sub-agent has a log of its own: if those were kept, give report the folder that has them too",
	}
}

func (s subject) isSlowTool(tool timeline.Owner, stake time.Duration) bool {
	switch {
	case stake < leastToolTime:
		return false
	case stake < scale(slowCall, float64(tool.Count)):
		return s.hasShare(stake, mainToolShare)
	case work.IsSearchTool(tool.Stage) && len(s.LargeFolders) > 0:
		// The folder is a likely cause with a plain fix, so the share is that of a slow process.
		return s.hasShare(stake, notableShare)
	}
	return s.hasShare(stake, largeShare)
}
