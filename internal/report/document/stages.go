package document

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Stage is a part of the bar.
type Stage struct {
	Part
	Share  string // of the bar; empty for a stage that is outside it
	Owners []Owner
	Phases []Part // of the wire
}

// Owner is a model, a tool or a span, with the processes that ran during its time.
type Owner struct {
	Part
	Processes []Part
}

// Part is something that took time.
type Part struct {
	Name   string
	Time   time.Duration
	Detail string
}

const (
	// An owner, a process or a phase is worth a line from 1/sliver of the active time on.
	sliver = 200
	// Minor says what is too small to name: under 1/Minor of what it is a part of.
	Minor = 20
)

func (d *Document) describeStages(r *analysis.Run) {
	d.Bar = r.Rows
	// Beside a week of idling, all work would be a sliver.
	isOutside := func(timeline.Row) bool { return false }
	if r.Rows.Stage(work.Idle) > r.Rows.Wall()/2 && r.Rows.Active() > 0 {
		isOutside = func(row timeline.Row) bool { return row.Name == work.Idle.String() || row.Name == work.Wait.String() }
		d.Bar = slices.DeleteFunc(slices.Clone(r.Rows), isOutside)
		d.StageFacts = append(d.StageFacts, Fact{"shares", "are of the active time, as is the bar"})
	} else if outside := r.Rows.Wall() - r.Rows.Active(); outside > r.Rows.Wall()/Minor {
		d.StageFacts = append(d.StageFacts, Fact{"shares", "are of the wall time here, and of the active time in a finding"})
	}
	wall := d.Bar.Wall()
	for _, row := range r.Rows {
		if row.IsPhase() || row.Time == 0 && !r.Bare {
			continue
		}
		stage := Stage{
			Part: Part{row.Name, row.Time, sizeOf(row)}, Share: words.Share(row.Time, wall), Owners: ownersOf(r, row.Name),
		}
		if isOutside(row) {
			stage.Share = ""
		}
		if row.Name == work.Wire.String() {
			stage.Phases = phasesOf(r.Rows)
		}
		d.Stages = append(d.Stages, stage)
	}
	slices.SortStableFunc(d.Stages, func(a, b Stage) int {
		return cmp.Or(cmp.Compare(min(len(b.Share), 1), min(len(a.Share), 1)), cmp.Compare(b.Time, a.Time))
	})

	if slices.ContainsFunc(r.Owners, func(o timeline.Owner) bool { return o.Inferred }) {
		text := "an upper bound, from the reply that asked for the tool to the request that answered it"
		d.StageFacts = append(d.StageFacts, Fact{"inferred", text})
	}
	if slices.ContainsFunc(r.Owners, func(o timeline.Owner) bool {
		return o.Doubtful > max(o.Time/Minor,
			leastOwned(r))
	}) {
		text := "some of these calls may have waited for your approval, and nothing tells which"
		d.StageFacts = append(d.StageFacts, Fact{atMost, text})
	}
}

func sizeOf(row timeline.Row) string {
	var size phrases
	size.add(row.Bytes.N() > 0, words.Bytes(row.Bytes.N()))
	size.add(row.Files.Known(), words.Count(row.Files.N(), "file"))
	return strings.Join(size, ", ")
}

// phasesOf returns the phases that tell the wire's time apart.
func phasesOf(rows timeline.Rows) (phases []Part) {
	wire := rows.Stage(work.Wire)
	if rows.Phase(work.Unphased) == wire {
		return nil
	}
	for phase := range work.Unphased + 1 {
		length := rows.Phase(phase)
		if length > 0 && length >= wire/Minor/2 && length >= rows.Active()/sliver {
			phases = append(phases, Part{Name: phase.String(), Time: length})
		}
	}
	return phases
}

// leastOwned returns the time from which an owner or a process is worth a line.
func leastOwned(r *analysis.Run) time.Duration { return max(r.Rows.Active()/sliver, 1) }

func ownersOf(r *analysis.Run, stage string) (owners []Owner) {
	least := leastOwned(r)
	for _, o := range r.Owners {
		// The owner of a stage that bears the stage's own name says nothing new.
		repeats := strings.Trim(o.Name, "()") == stage && o.Time == r.Rows.Stage(o.Stage) && len(o.Processes) == 0
		if o.Stage.String() != stage || o.Time < least || repeats || len(owners) == mostRows {
			continue
		}
		owner := Owner{Part: Part{o.Name, o.Time, callsOf(o)}}
		for _, share := range o.Processes {
			switch {
			case share.Name == work.SubAgentWork && o.Kind == work.ToolCall: // The tool's name says as much.
			case share.Name == o.Name:
				owner.Detail = runsOf(r, o, share)
			case share.Time >= least && share.Time >= o.Time/Minor:
				owner.Processes = append(owner.Processes, Part{share.Name, share.Time, runsOf(r, o, share)})
			}
		}
		owners = append(owners, owner)
	}
	return owners
}

func callsOf(o timeline.Owner) string {
	var detail phrases
	detail.add(o.Kind != work.NoCall, words.Count(o.Count, "call"))
	detail.add(o.Kind == work.NoCall && o.Count > 1, words.Count(o.Count, "time"))
	detail.add(o.Inferred, "inferred")
	detail.add(o.Doubtful > o.Time/Minor, atMost)
	return strings.Join(detail, ", ")
}

// runsOf describes a process beside one owner. Its runs are counted over the
// whole run, so it says so where some of them were elsewhere.
func runsOf(r *analysis.Run, owner timeline.Owner, share timeline.Share) string {
	at := slices.IndexFunc(r.Processes, func(p timeline.Process) bool { return p.Name == share.Name })
	if at < 0 || owner.Stage == work.Wait {
		return words.Count(share.Runs, "time")
	}
	p := r.Processes[at]
	runs := words.Count(p.Runs, "run")
	if p.Runs > 1 && share.Time < p.Time-p.Time/Minor {
		runs += " in all"
	}
	var detail phrases
	detail.add(p.Runs > 0, runs)
	detail.add(share.Polled > share.Time/2, "polled")
	detail.add(share.Doubtful > share.Time/Minor, atMost)
	return strings.Join(append(detail, traitsOf(r, p)...), ", ")
}

const (
	sampled = "sampled"
	atMost  = "at most"
)

// marksSampled reports whether a row under a stage has that mark, which then needs explaining.
func (d *Document) marksSampled() bool {
	isMarked := func(p Part) bool { return strings.HasSuffix(p.Detail, sampled) }
	for _, stage := range d.Stages {
		hasMark := func(o Owner) bool { return isMarked(o.Part) || slices.ContainsFunc(o.Processes, isMarked) }
		if slices.ContainsFunc(stage.Owners, hasMark) {
			return true
		}
	}
	return false
}

func traitsOf(r *analysis.Run, p timeline.Process) (traits phrases) {
	traits.add(slices.ContainsFunc(r.Helpers, func(h timeline.Helper) bool { return h.Name == p.Name }), "helper")
	traits.add(p.Sampled, sampled)
	return traits
}

func (d *Document) describeProcesses(r *analysis.Run) {
	d.Processes = Table{
		Layout: "Lrrrr", Head: []string{"process", "runs", "total", "outside the wire", "CPU"}, Count: len(r.Processes),
	}
	for _, p := range r.Processes[:min(len(r.Processes), mostRows)] {
		d.Processes.Rows = append(d.Processes.Rows, Row{
			Cells: []string{p.Name, words.Number(p.Runs), words.Time(p.Length), words.Time(p.Time), Time(p.CPU)},
			More:  strings.Join(traitsOf(r, p), ", "),
		})
	}
	if d.marksSampled() {
		d.StageFacts = append(d.StageFacts, Fact{sampled, "very short runs can be missed, so there may have been more"})
	}
}
