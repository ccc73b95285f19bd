package processes

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/command"
)

// Run is one run of a program, the life of a helper, or a stretch in which a helper computed.
type Run struct {
	Name string
	Period
	CPU time.Duration
	// Sampled marks a run so short that others like it were missed. It stands for
	// those too, so its length and CPU time are right only in a sum.
	Sampled bool
	// Hook marks a program that the agent ran as a hook.
	Hook bool
	// Helper marks the whole life of a program that outlived the work that began it.
	Helper bool
	// Indirect marks a helper's work, which the agent may or may not be waiting for.
	Indirect bool
	// Listening marks no program's run, but the time from which the agent was a service that is ready for requests.
	Listening bool
}

// Work is what the agent is known to have done, which tells it from its tools, and
// its tools from its helpers.
type Work struct {
	// Calls are its model calls, in order of their starts.
	Calls []Period
	Tools []Period
	// Interactive says that it held a terminal for a person.
	Interactive bool
	// OneTask says that it is known to do one task and end, and so is no service.
	OneTask bool
}

const (
	// A launcher ends within this time of the agent that it started.
	launcherLag = 250 * time.Millisecond
	// A tool's program is gone within this time of the tool's end.
	toolLag = 100 * time.Millisecond
	// An agent stops its helpers within this time of its own end.
	helperLead = 2 * time.Second
	// With no model call to go by, an agent fills this much of its launcher's life.
	agentShare = 0.8
)

// Runs returns the outermost programs below the agent, in order of their starts.
func (t *Tree) Runs(work Work) []Run {
	if t.root == nil {
		return nil
	}
	c := classifier{Work: work, command: t.root.Period}
	c.belowAgent(t.root, false)
	slices.SortStableFunc(c.runs, func(a, b Run) int { return a.Start.Compare(b.Start) })
	return c.runs
}

type classifier struct {
	Work
	command Period
	runs    []Run
}

// belowAgent goes through the children of the agent, or of a launcher around it.
//
// The outermost program that calls a model is an agent, as claude is below a program on the Claude
// Agent SDK. One that calls a model below that is a tool's, such as a project's tests.
func (c *classifier) belowAgent(parent *process, belowCaller bool) {
	belowCaller = belowCaller || parent.callsModel
	if from, isService := c.readyFrom(parent); isService && !c.OneTask && !c.Interactive {
		c.runs = append(c.runs, Run{Name: parent.name, Period: Period{from, parent.End}, Listening: true})
	}
	for i, child := range parent.children {
		start, counts := parent.startOf(i)
		switch {
		case !counts:
		case c.isAgent(child, parent), !belowCaller && !child.hook && child.leadsToCaller():
			c.belowAgent(child, belowCaller)
		default:
			c.outermost(child, start)
		}
	}
}

// isAgent reports whether the parent is only a launcher around the child, as
// "npm start" or a shell script is around the program that calls the model.
func (c *classifier) isAgent(child, parent *process) bool {
	switch {
	case parent.End.Sub(child.End) > launcherLag:
		return false
	case child.relaunched, parent.kind == command.Wrapper, parent.kind == command.Fetcher:
		return true
	case child.seen.Equal(c.command.End): // A launcher would have waited for it.
		return false
	case !child.sharesStdio && !parent.isShell():
		// An MCP server lasts as long as the agent, but talks through pipes. A shell may
		// have sent the agent's output to a file.
		return false
	case len(c.Calls) > 0:
		return child.Start.Before(c.Calls[0].End)
	default:
		// A script that fills the time is more likely the work itself, such as the tests.
		fillsTheTime := child.Length().Seconds() >= agentShare*parent.Length().Seconds()
		return fillsTheTime && child.interpreter != "sh" && len(child.children) > 0
	}
}

// outermost adds p as a run that began at start, or else what p started.
func (c *classifier) outermost(p *process, start time.Time) {
	switch {
	case p.forked, p.kind == command.Shell, p.kind == command.Wrapper, p.kind == command.Fetcher && len(p.children) > 0:
		for i, child := range p.children {
			childStart, counts := p.startOf(i)
			// The time that npx takes to fetch a program is spent for that program.
			if i == 0 && (p.kind == command.Fetcher || start.Before(p.Start)) {
				childStart = start
			}
			if counts {
				c.outermost(child, childStart)
			}
		}
	case c.isHelper(p):
		c.runs = append(c.runs, Run{Name: p.name, Period: Period{start, p.End}, CPU: p.ownCPU, Helper: true})
		for _, busy := range p.busy {
			if !busy.isNoise() {
				c.runs = append(c.runs, Run{Name: p.name, Period: busy.Period, CPU: busy.cpu, Indirect: true})
			}
		}
		first := len(c.runs)
		for _, child := range p.children {
			c.outermost(child, child.Start)
		}
		// Claude Code gives an MCP server the variable that marks a hook, and that is handed down.
		for i := first; i < len(c.runs); i++ {
			c.runs[i].Hook, c.runs[i].Indirect = false, true
		}
	default:
		run := Run{Name: p.name, Period: Period{start, p.End}, CPU: p.cpu(), Hook: p.hook}
		if run.Length() < sampledBelow {
			// The kernel counts CPU time in ticks that are as long as such a run.
			run.Sampled, run.CPU = true, max(run.CPU, min(p.running, run.Length()))
		}
		c.runs = append(c.runs, run)
	}
}

// isHelper reports whether p outlived the tool or the start-up that began it. Each of
// those ends by the next model call, so a helper idles through a whole one. A program
// that computes beside a side call is none, nor is one that a tool is still waiting for.
func (c *classifier) isHelper(p *process) bool {
	if len(c.Calls) == 0 {
		return c.Interactive && c.command.End.Sub(p.End) < helperLead && p.Length() > helperLead
	}
	// Its start is known only to an interval, so a quick call may really have come before it.
	begun := p.Start.Add(Interval)
	next, _ := slices.BinarySearchFunc(c.Calls, begun, func(call Period, at time.Time) int {
		return call.Start.Compare(at)
	})
	for _, call := range c.Calls[next:] {
		if call.Start.After(p.seen) {
			break
		}
		// An agent may stop its helpers the moment that its last reply ends.
		if call.End.Sub(p.End) < sampledBelow && !p.computesThrough(call) {
			return !c.withinTool(p)
		}
	}
	return false
}

func (c *classifier) withinTool(p *process) bool {
	return slices.ContainsFunc(c.Tools, func(tool Period) bool {
		return Period{tool.Start.Add(-toolLag), tool.End.Add(toolLag)}.holds(p.Period)
	})
}

// computesThrough reports whether the process, or one below it, was busy for most of a period.
func (p *process) computesThrough(period Period) bool {
	var busy time.Duration
	for _, s := range p.busy {
		from, to := max(s.Start.Sub(period.Start), 0), min(s.End.Sub(period.Start), period.Length())
		busy += max(to-from, 0)
	}
	return busy > period.Length()/2 ||
		slices.ContainsFunc(p.children, func(child *process) bool { return child.computesThrough(period) })
}
