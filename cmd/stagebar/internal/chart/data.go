package chart

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// These keep the table within the height that browsers can scroll.
const (
	mostCalls     = 200_000
	mostProcesses = 20_000
)

// pageData is what the scripts draw. Its times are in milliseconds from the run's start.
type pageData struct {
	Views []viewData `json:"views"`
	Calls []callData `json:"calls"` // each under its parent, and then the processes
}

type viewData struct {
	Turn   int          `json:"turn"` // from 0; -1 for the whole run
	From   float64      `json:"from"`
	To     float64      `json:"to"`
	Active float64      `json:"active"`
	Steps  [][2]float64 `json:"steps"` // a time, and the calls in flight from then on
}

// callData is a call or a process. Its times come in words too, so that the page
// rounds them as the text does.
type callData struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Status string `json:"status,omitempty"`
	Bad    bool   `json:"bad,omitempty"`
	Depth  int    `json:"depth,omitempty"`
	Turn   int32  `json:"turn"`
	Row    int    `json:"row,omitempty"` // in calls.csv, from 1

	Start     float64    `json:"start"`
	Total     float64    `json:"total"`
	TotalText string     `json:"totalText"`
	First     float64    `json:"first,omitempty"` // the first token
	FirstText string     `json:"firstText,omitempty"`
	Parts     []partData `json:"parts"`

	Input       maybe.Int `json:"input,omitzero"`
	Output      maybe.Int `json:"output,omitzero"`
	Cached      maybe.Int `json:"cached,omitzero"`
	PromptBytes maybe.Int `json:"promptBytes,omitzero"`
	Break       string    `json:"break,omitempty"`
	Details     string    `json:"details"`
}

// partData is a stretch of a call, in the color of a row of pack_graph.csv.
type partData struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Row  string  `json:"row"`
}

func describeView(r *analysis.Run, turn int, from time.Duration) viewData {
	v := viewData{
		Turn: turn, From: words.RoundMillis(from), To: words.RoundMillis(from + r.Rows.Wall()),
		Active: words.RoundMillis(r.Rows.Active()), Steps: [][2]float64{},
	}
	for _, step := range r.Occupancy {
		at := words.RoundMillis(from + step.At)
		v.Steps, v.To = append(v.Steps, [2]float64{at, float64(step.InFlight)}), max(v.To, at)
	}
	return v
}

func (p *page) addCalls(r *analysis.Run) {
	if len(r.Calls) > mostCalls {
		p.Notes = append(p.Notes, fmt.Sprintf("The table has the first %s.", words.Count(mostCalls, "call")))
	}
	p.Data.Calls = []callData{}
	for _, c := range analysis.Outline(r.Calls[:min(len(r.Calls), mostCalls)]) {
		p.Data.Calls = append(p.Data.Calls, describeCall(c, r.Start))
	}
	processes := 0
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Has(span.Process) && processes < mostProcesses {
			processes++
			p.Data.Calls = append(p.Data.Calls, describeProcess(n, r.Start))
		}
	}

	used := map[string]bool{}
	for _, call := range p.Data.Calls {
		for _, part := range call.Parts {
			used[part.Row] = true
		}
	}
	p.Legend = slices.DeleteFunc(append(work.RowNames(), processRow), func(row string) bool { return !used[row] })
}

// describeSpan gives what calls and processes have in common: one part, from end to end.
func describeSpan(n *tree.Node, name, kind, row string, origin int64) callData {
	start, end := words.RoundMillis(time.Duration(n.Start-origin)), words.RoundMillis(time.Duration(n.End-origin))
	return callData{
		Name: words.Plain(name), Kind: kind, Turn: n.Turn,
		Start: start, Total: words.RoundMillis(n.Length()), TotalText: words.Time(n.Length()),
		Parts: []partData{{start, end, row}},
	}
}

func describeProcess(n *tree.Node, origin int64) callData {
	process := describeSpan(n, n.Name, processRow, processRow, origin)
	if cpu := n.Facts().CPU; cpu.Known() {
		process.Details = "CPU: " + document.Time(cpu)
	}
	if n.Has(span.Sampled) {
		process.Status = "sampled"
	}
	return process
}

func describeCall(c analysis.NestedCall, origin int64) callData {
	facts := c.Facts()
	call := describeSpan(c.Node, analysis.CallName(c.Node), c.Kind.String(), c.Stage.String(), origin)
	call.Row, call.Depth = c.Place+1, c.Depth
	call.Status, call.Bad = words.Plain(document.Status(c.Call)), c.Has(span.Failed|span.Unfinished)
	call.Input, call.Output, call.Cached = facts.InputTokens, facts.OutputTokens, facts.CachedTokens
	if first := facts.Until(work.FirstToken); first.Known() {
		call.First, call.FirstText = words.RoundMillis(time.Duration(first.N())), document.Time(first)
	}
	if facts.Prompt != nil {
		call.PromptBytes, call.Break = facts.Prompt.Bytes, words.Plain(facts.Prompt.Break)
	}
	var parts []partData
	for _, s := range c.Stretches(nil) {
		row := s.Phase.Row()
		if s.Phase == work.Unphased {
			row = c.Stage.String()
		}
		from, to := time.Duration(s.Start-origin), time.Duration(s.End-origin)
		parts = append(parts, partData{words.RoundMillis(from), words.RoundMillis(to), row})
	}
	if len(parts) > 0 {
		call.Parts = parts
	}
	call.Details = detailsOf(c, call)
	return call
}

// detailsOf lists what is known of a call. The first byte and the first token count
// from its start, as in the text and in calls.csv.
func detailsOf(c analysis.NestedCall, call callData) string {
	var lines []string
	add := func(label string, value maybe.Int, show func(maybe.Int) string) {
		if value.Known() {
			lines = append(lines, label+": "+show(value))
		}
	}
	bytes := func(n maybe.Int) string { return words.Bytes(n.N()) }
	facts := c.Facts()
	for phase := range work.FirstByte {
		if facts.Phases[phase].N() >= int64(time.Millisecond) {
			add(phase.String(), facts.Phases[phase], document.Time)
		}
	}
	add("first byte", facts.Until(work.FirstByte), document.Time)
	add("first token", facts.Until(work.FirstToken), document.Time)
	add("stream", facts.Phases[work.Stream], document.Time)
	add("longest silence", facts.LongestGap, document.Time)
	add("by the server's clock", facts.ServerTime, document.Time)
	add("in flight", c.Joined(), document.Number)
	for _, figure := range work.Figures {
		add(figure.Label, figure.Of(facts.Usage), document.Number)
	}
	add("prompt", call.PromptBytes, bytes)
	add("sent", facts.BytesOut, bytes)
	add("received", facts.BytesIn, bytes)
	for _, pair := range [][2]string{{"prompt break", call.Break}, {"model", facts.Model}, {"server", facts.Server}} {
		if pair[1] != "" && pair[1] != call.Name {
			lines = append(lines, pair[0]+": "+words.Plain(pair[1]))
		}
	}
	return strings.Join(lines, "\n")
}
