package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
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
	if !s.isSlowTool(tool, stake) {
		return Finding{}
	}
	owns := "owns"
	if tool.Inferred {
		owns = "owns at most"
	}
	f := Finding{
		Stake: stake,
		Text: fmt.Sprintf("The tool %s %s %s, in %s.",
			tool.Name, owns, s.ofActive(tool.Time), words.Count(tool.Count, "call")),
		Next: fmt.Sprintf("speed up what %s runs or asks, "+
			"or tell the agent in its instructions to call it less often, or on less", tool.Name),
	}
	s.compareWithModel(&f)
	searches := work.IsSearchTool(tool.Stage)
	if len(tool.Processes) > 0 && tool.Processes[0].Time > tool.Time/2 {
		f.Text += fmt.Sprintf(" Most of that is %s.", tool.Processes[0].Name)
		searches = searches || work.IsSearchProgram(tool.Processes[0].Name)
	}
	if searches {
		f.Next = s.treeAdvice()
	}
	if tool.Inferred && s.Interactive {
		f.Text += " If it asked for your approval, that wait is in this time: from outside, the two cannot be told apart."
		f.Next = "if it did ask, allow the tool in the agent's settings; if not, " + f.Next
		f.NotYet = ""
	}
	return f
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
		return s.hasShare(stake, mainToolShare)
	case work.IsSearchTool(tool.Stage) && len(s.LargeFolders) > 0:
		// The folder is a likely cause with a plain fix, so the share is that of a slow process.
		return s.hasShare(stake, notableShare)
	}
	return s.hasShare(stake, largeShare)
}
