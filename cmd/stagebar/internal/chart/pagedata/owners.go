package pagedata

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// These are no active time, and so no [overview.Kind] of the text's.
const (
	approval overview.Kind = "approval"
	waiting  overview.Kind = "waiting" // any other wait for a person, or a stop
)

// others stands for the owners beyond [Limits].
const others = "(others)"

// Owner is a model, a tool or a command, within one kind of time.
type Owner struct {
	Kind   overview.Kind `json:"kind"`
	Name   string        `json:"name"`
	Detail string        `json:"detail,omitempty"` // of the whole run
}

// Part is what one owner had of a turn or a report.
type Part struct {
	Owner int   `json:"o"` // in [Index.Owners]
	Time  int64 `json:"t,omitempty"`
	Count int   `json:"n,omitempty"` // its calls or runs
	Cost  int64 `json:"c,omitempty"`
}

func kindOf(stage work.Stage, owner, process string) overview.Kind {
	if owner == work.OwnerApproval {
		return approval
	}
	return cmp.Or(overview.KindOf(stage, owner, process), waiting)
}

// payerOf returns the owner that a model call's cost goes to.
func payerOf(c timeline.Call) Owner {
	if c.Has(span.Compaction) {
		return Owner{Kind: overview.Compaction, Name: work.OwnerCompaction}
	}
	return Owner{Kind: overview.Model, Name: c.Callee()}
}

// eachOwner gives add the active time of a timeline and its approvals, owner by owner.
func eachOwner(t *timeline.Timeline, add func(o Owner, length time.Duration, count int)) {
	uncounted := map[string]int{} // A command that ran beside several owners has its runs counted once.
	for _, p := range t.Processes {
		uncounted[p.Name] = p.Runs
	}
	for _, o := range t.Owners {
		if o.Name == work.OwnerApproval {
			for _, p := range o.Processes {
				add(Owner{Kind: approval, Name: p.Name}, p.Time, p.Runs)
				o.Time, o.Count = o.Time-p.Time, o.Count-p.Runs
			}
			add(Owner{Kind: approval, Name: o.Name}, o.Time, max(o.Count, 0))
			continue
		}
		overview.Split(o, func(kind overview.Kind, name string, length time.Duration) {
			count, isCommand := uncounted[name]
			switch {
			case kind == "":
				return
			case isCommand:
				uncounted[name] = 0
			case kind == overview.Commands, kind == overview.Hooks:
				count = o.Count // less those that a command stands for
				for _, p := range o.Processes {
					count = max(count-max(p.Runs, 1), 0)
				}
			default:
				count = o.Count
			}
			add(Owner{Kind: kind, Name: name}, length, count)
		})
	}
	for _, p := range t.Processes { // A run that owns no time is still one of the report's.
		if uncounted[p.Name] > 0 && p.Time == 0 && !p.Hook && p.Name != work.SubAgentWork {
			add(Owner{Kind: overview.Commands, Name: p.Name}, 0, p.Runs)
		}
	}
}

// ownerTable numbers the owners. Those with the most time in the run keep their names.
type ownerTable struct {
	*builder
	places map[Owner]int
	isFull bool
}

func newOwnerTable(b *builder) *ownerTable {
	times := map[Owner]time.Duration{}
	var all []Owner
	eachOwner(b.Timeline, func(o Owner, length time.Duration, _ int) {
		if _, listed := times[o]; !listed {
			all = append(all, o)
		}
		times[o] += length
	})
	slices.SortStableFunc(all, func(x, y Owner) int { return cmp.Compare(times[y], times[x]) })
	table := &ownerTable{builder: b, places: map[Owner]int{}}
	for _, o := range all {
		table.place(o)
	}
	return table
}

func (t *ownerTable) place(o Owner) int {
	if _, listed := t.places[o]; !listed && len(t.places) >= t.limits.Owners {
		o.Name, t.isFull = others, true
	}
	if _, listed := t.places[o]; !listed {
		t.places[o] = len(t.index.Owners)
		t.index.Owners = append(t.index.Owners, Owner{o.Kind, plain(o.Name), overview.DescribeCommand(t.Run.Run, o.Name)})
	}
	return t.places[o]
}

// addPart adds a part to that of the same owner, in parts that are by owner.
func addPart(parts []Part, p Part) []Part {
	at, found := slices.BinarySearchFunc(parts, p.Owner, func(other Part, owner int) int { return other.Owner - owner })
	switch {
	case p == Part{Owner: p.Owner}:
	case !found:
		parts = slices.Insert(parts, at, p)
	default:
		parts[at] = Part{p.Owner, parts[at].Time + p.Time, parts[at].Count + p.Count, parts[at].Cost + p.Cost}
	}
	return parts
}
