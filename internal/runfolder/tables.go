package runfolder

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// Tables are the folder's CSV files. Columns are only ever added, at the end.
var Tables = []Table{Graph, Occupancy, Calls, Owners, Turns, Prompt, Passes, Files, Sessions}

// Graph is the time of each stage and phase.
var Graph = newTable(Table{File: layout.FileGraph},
	func(r *analysis.Run) iter.Seq[timeline.Row] { return slices.Values(r.Rows) },
	[]column[timeline.Row]{
		{"stage", func(r timeline.Row) string { return text(r.Name) }},
		{"ms", func(r timeline.Row) string { return millis(r.Time) }},
		{"bytes", func(r timeline.Row) string { return r.Bytes.String() }},
	})

// Passes is [Graph] for each time that the work was done.
var Passes = newTable(Table{File: layout.FilePasses, wanted: func(r *analysis.Run) bool { return len(r.Passes) > 0 }},
	passRows, []column[passRow]{
		{"pass", func(r passRow) string { return strconv.Itoa(r.pass) }},
		{"stage", func(r passRow) string { return text(r.Name) }},
		{"ms", func(r passRow) string { return millis(r.Time) }},
		{"bytes", func(r passRow) string { return r.Bytes.String() }},
	})

type passRow struct {
	pass int
	timeline.Row
}

func passRows(r *analysis.Run) iter.Seq[passRow] {
	var rows []passRow
	for i, pass := range r.Passes {
		for _, row := range pass {
			rows = append(rows, passRow{i + 1, row})
		}
	}
	return slices.Values(rows)
}

// Occupancy is each change in the number of calls in flight.
var Occupancy = newTable(Table{File: layout.FileOccupancy},
	func(r *analysis.Run) iter.Seq[timeline.Step] { return slices.Values(r.Occupancy) },
	[]column[timeline.Step]{
		{"t_s", func(s timeline.Step) string { return seconds(s.At) }},
		{"in_flight", func(s timeline.Step) string { return number(s.InFlight) }},
	})

// Files is what the walk found, and how much of each file was packed.
var Files = newTable(Table{File: layout.FileFiles, wanted: func(r *analysis.Run) bool { return r.Files != nil }},
	func(r *analysis.Run) iter.Seq[analysis.File] { return slices.Values(r.Files) },
	[]column[analysis.File]{
		{"path", func(f analysis.File) string { return text(f.Path) }},
		{"bytes", func(f analysis.File) string { return f.Bytes.String() }},
		{"packed_bytes", func(f analysis.File) string { return number(f.PackedBytes) }},
		{"status", func(f analysis.File) string { return text(f.Status) }},
		{"reason", func(f analysis.File) string { return text(f.Reason) }},
	})

// Prompt is the size of each part of the prompts.
var Prompt = newTable(Table{File: layout.FilePrompt, yields: true},
	func(r *analysis.Run) iter.Seq[timeline.PromptPart] { return slices.Values(r.PromptParts()) },
	[]column[timeline.PromptPart]{
		{"part", func(p timeline.PromptPart) string { return text(p.Part) }},
		{"name", func(p timeline.PromptPart) string { return text(p.Name) }},
		{"bytes", func(p timeline.PromptPart) string { return number(p.Bytes) }},
		{"sent_bytes", func(p timeline.PromptPart) string { return number(p.Sent) }},
	})

// Owners has, for each owner, a row for each process that ran beside it, and one for the rest of its time.
var Owners = newTable(Table{File: layout.FileOwners, yields: true}, ownerRows, []column[ownerRow]{
	{"stage", func(r ownerRow) string { return r.stage.String() }},
	{"owner", func(r ownerRow) string { return text(r.owner) }},
	{"process", func(r ownerRow) string { return text(r.process) }},
	{"ms", func(r ownerRow) string { return millis(r.time) }},
})

type ownerRow struct {
	stage          work.Stage
	owner, process string
	time           time.Duration
}

func ownerRows(r *analysis.Run) iter.Seq[ownerRow] {
	var rows []ownerRow
	for _, owner := range r.Owners {
		rest := owner.Time
		for _, process := range owner.Processes {
			rows = append(rows, ownerRow{owner.Stage, owner.Name, process.Name, process.Time})
			rest -= process.Time
		}
		if rest > 0 || len(owner.Processes) == 0 {
			rows = append(rows, ownerRow{owner.Stage, owner.Name, "", rest})
		}
	}
	return slices.Values(rows)
}

// Turns has a row for each turn.
var Turns = newTable(Table{File: layout.FileTurns, knownBy: 7, yields: true}, turnRows,
	withFigures(func(r turnRow) work.Usage { return r.Usage }, slices.Concat([]column[turnRow]{
		{"turn", func(r turnRow) string { return strconv.Itoa(r.number) }},
		{"name", func(r turnRow) string { return text(r.Name) }},
		{"start_ms", func(r turnRow) string { return millis(r.start) }},
		{"wall_ms", func(r turnRow) string { return millis(r.Wall()) }},
		{"active_ms", func(r turnRow) string { return millis(r.Active()) }},
		{"calls", func(r turnRow) string { return number(r.Calls) }},
		{"peak", func(r turnRow) string { return number(r.Peak) }},
	}, stageColumns(), []column[turnRow]{
		{name: "input_tokens"}, {name: "output_tokens"},
		{name: "cached_tokens"}, {name: "cache_write_tokens"}, {name: "reasoning_tokens"},
		{"trace_id", func(r turnRow) string { return r.Trace.String() }},
		{"session", func(r turnRow) string { return text(r.Session) }},
		{"cost_usd", func(r turnRow) string { return dollars(r.Cost) }},
	})))

type turnRow struct {
	*timeline.Turn
	number int
	start  time.Duration // from the run's
}

func turnRows(r *analysis.Run) iter.Seq[turnRow] {
	return func(yield func(turnRow) bool) {
		for i := range r.Turns {
			if !yield(turnRow{&r.Turns[i], i + 1, time.Duration(r.Turns[i].Start - r.Start)}) {
				return
			}
		}
	}
}

func stageColumns() (columns []column[turnRow]) {
	for stage := work.Walk; stage <= work.Idle; stage++ {
		cell := func(r turnRow) string { return millis(r.Stages[stage]) }
		columns = append(columns, column[turnRow]{stage.String() + "_ms", cell})
	}
	return columns
}

// Sessions has a row for each session that the run's turns name.
var Sessions = newTable(Table{File: layout.FileSessions, yields: true, wanted: hasSessions},
	func(r *analysis.Run) iter.Seq[*analysis.Session] { return slices.Values(r.Sessions()) },
	[]column[*analysis.Session]{
		{"session", func(s *analysis.Session) string { return text(s.ID) }},
		{"agent", func(s *analysis.Session) string { return text(s.Agent) }},
		{"version", func(s *analysis.Session) string { return text(s.Version) }},
		{"project", func(s *analysis.Session) string { return text(s.Project) }},
		{"started", func(s *analysis.Session) string { return time.Unix(0, s.Start).UTC().Format(time.RFC3339) }},
		{"turns", func(s *analysis.Session) string { return strconv.Itoa(len(s.Turns)) }},
		{"active_ms", func(s *analysis.Session) string { return millis(s.Active) }},
		{"cost_usd", func(s *analysis.Session) string { return dollars(s.Cost) }},
	})

func hasSessions(r *analysis.Run) bool {
	return r.Timeline != nil && slices.ContainsFunc(r.Turns, func(t timeline.Turn) bool { return t.Session != "" })
}
