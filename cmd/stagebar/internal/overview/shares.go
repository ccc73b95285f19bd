package overview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// Kind is a part of the active time, as a person would name it.
type Kind string

// The kinds of active time.
const (
	Model      Kind = "model"
	Commands   Kind = "commands"
	Files      Kind = "files" // searching, reading and editing them
	Tools      Kind = "other tools"
	Compaction Kind = "compaction"
	Hooks      Kind = "hooks"
	Unclaimed  Kind = "the agent"
)

// Kinds lists them in the order of a stacked bar.
var Kinds = []Kind{Model, Commands, Files, Tools, Compaction, Hooks, Unclaimed}

// KindOf returns the kind of an owner's time, given the process beside it, if any. It is empty outside the active time.
func KindOf(stage work.Stage, owner, process string) Kind {
	switch {
	case stage == work.Wait, stage == work.Idle:
		return ""
	case owner == work.OwnerCompaction:
		return Compaction
	case owner == work.OwnerHooks:
		return Hooks
	case stage == work.Wire:
		return Model
	case process != "" && process != work.SubAgentWork, stage == work.Tool && command.IsShellTool(owner):
		return Commands
	case stage == work.Tool:
		return Tools
	case stage == work.Other, stage == work.Parse:
		return Unclaimed
	}
	return Files
}

// Split gives add the parts of an owner's time: that of each process beside it, and then the rest.
func Split(o timeline.Owner, add func(kind Kind, name string, length time.Duration)) {
	rest := o.Time
	for _, p := range o.Processes {
		if p.Name != work.SubAgentWork {
			add(KindOf(o.Stage, o.Name, p.Name), p.Name, p.Time)
			rest -= p.Time
		}
	}
	add(KindOf(o.Stage, o.Name, ""), o.Name, rest)
}

// DescribeCommand says how often a command ran, and for how long. It is empty for any other name.
func DescribeCommand(r *analysis.Run, name string) string { return describe(r, name, 0, maybe.Int{}) }

// share is one kind's time, with its owners, the largest first.
type share struct {
	kind   Kind
	time   time.Duration
	cost   maybe.Int
	owners []owner
}

type owner struct {
	name, detail string
	time         time.Duration
}

// sharesOf returns the kinds that took any time, the largest first.
func sharesOf(r *analysis.Run) (shares []share) {
	times := map[Kind]map[string]time.Duration{}
	add := func(kind Kind, name string, length time.Duration) {
		if times[kind] == nil {
			times[kind] = map[string]time.Duration{}
		}
		times[kind][name] += length
	}
	calls, doubtful := map[string]int{}, map[string]time.Duration{}
	for _, o := range r.Owners {
		Split(o, add)
		calls[o.Name] += o.Count
		doubtful[o.Name] += o.Doubtful
	}
	costs := costsOf(r)
	for _, kind := range Kinds {
		s := share{kind: kind, cost: costs[string(kind)]}
		for name, length := range times[kind] {
			s.time, s.owners = s.time+length, append(s.owners, owner{name: name, time: length})
		}
		slices.SortFunc(s.owners, func(a, b owner) int {
			return cmp.Or(cmp.Compare(b.time, a.time),
				cmp.Compare(a.name, b.name))
		})
		s.owners = slices.DeleteFunc(s.owners[:min(len(s.owners), mostOwners)], func(o owner) bool {
			return strings.HasPrefix(o.name, "(") && o.name != work.OwnerStartUp
		})
		for i, o := range s.owners {
			s.owners[i].detail = describe(r, o.name, calls[o.name], costs["of "+o.name])
			if kind != Commands && doubtful[o.name] > o.time/document.Minor {
				s.owners[i].detail += ", perhaps with approvals"
			}
		}
		if s.time > 0 {
			shares = append(shares, s)
		}
	}
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(b.time, a.time) })
	return shares
}

const mostOwners = 4

// costsOf has the cost of the kinds Model and Compaction, and of each model under "of NAME".
func costsOf(r *analysis.Run) map[string]maybe.Int {
	byCallee := map[string]maybe.Int{}
	var compaction maybe.Int
	for _, c := range r.Calls {
		if c.Has(span.Compaction) {
			compaction = compaction.Plus(c.Cost)
		} else if c.Cost.Known() {
			byCallee[c.Callee()] = byCallee[c.Callee()].Plus(c.Cost)
		}
	}
	costs := map[string]maybe.Int{string(Compaction): compaction}
	for name, cost := range byCallee {
		costs["of "+name], costs[string(Model)] = cost, costs[string(Model)].Plus(cost)
	}
	return costs
}

func describe(r *analysis.Run, name string, calls int, cost maybe.Int) string {
	if at := slices.IndexFunc(r.Processes, func(p timeline.Process) bool { return p.Name == name }); at >= 0 {
		p := r.Processes[at]
		switch {
		case p.Doubtful > p.Time/document.Minor:
			return words.Count(p.Runs, "run") + ", perhaps with approvals"
		case p.Runs > 2 && p.Polled == 0:
			return words.Count(p.Runs, "run") + ", typically " + document.Time(p.Typical)
		case p.Runs > 0:
			return words.Count(p.Runs, "run")
		}
	}
	switch {
	case cost.Known():
		return words.Count(calls, "call") + ", " + words.Money(cost)
	case calls > 0:
		return words.Count(calls, "call")
	}
	return ""
}
