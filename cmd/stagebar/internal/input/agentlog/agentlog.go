// Package agentlog reads the logs that agents keep of their own sessions. Their lines
// go in, and spans come out: a trace for each turn, with its model calls, tools,
// sub-agents and waits. What one agent's lines mean is a [Format], in its folder below
// package agents.
//
//	file --Parse--> File --Reader.Add--> (copies dropped, sub-agents placed, time settled) --> spans
//
// The logs hold prompts and code. Only times, counts, ids and the names of models, tools,
// commands and projects are taken from them. No format is stable, so a line that is not
// understood is counted and passed over.
package agentlog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/words"
)

// Reader takes any number of logs as one set, since a sub-agent has a file of its
// own. Its spans are complete only after [Reader.Finish].
type Reader struct {
	out       output
	originals originals
	projects  projects
	// copies are the logs that say that they are copies, and subAgents those of sub-agents. They wait
	// until the originals are known. hosts are the turns that may have started a sub-agent.
	copies, subAgents [][]*Turn
	hosts             []*Turn
	// written has where each session's turns are, for the sub-agents that no tool is known to have started.
	written        map[string][]place
	files, skipped int
	// Titles has the agent's own title of each session. They are content, and reach no span.
	Titles     map[string]string
	titleFiles map[string]*Format
}

// NewReader returns a reader that passes spans to consume.
func NewReader(consume func(ptrace.Traces) error) *Reader {
	return &Reader{
		out: output{consume: consume}, written: map[string][]place{}, projects: projects{}, Titles: map[string]string{},
		originals:  newOriginals(),
		titleFiles: map[string]*Format{},
	}
}

// Add takes one log. Of two that have the same turn, the first keeps it.
func (r *Reader) Add(f *File) error {
	r.files, r.skipped = r.files+1, r.skipped+f.skipped
	maps.Copy(r.Titles, f.titles)
	r.noteTitleFile(f)
	var own, subAgents []*Turn
	for _, t := range f.turns {
		if t.SubAgent == nil {
			own = append(own, t)
		} else {
			subAgents = append(subAgents, t)
		}
	}
	if len(subAgents) > 0 {
		r.subAgents = append(r.subAgents, subAgents)
	}
	if slices.ContainsFunc(own, func(t *Turn) bool { return t.IsCopy }) {
		r.copies = append(r.copies, own)
	} else {
		r.take(own)
	}
	return r.out.err
}

// take writes the main agent's turns that are complete.
func (r *Reader) take(turns []*Turn) {
	for _, t := range r.originals.dropCopies(turns) {
		if t.mayHaveSubAgents() {
			r.hosts = append(r.hosts, t)
		} else {
			r.write(t)
		}
	}
}

func (r *Reader) write(t *Turn) {
	t.settle()
	t.settleByClock()
	t.eachTool(func(_ *Turn, call *Tool) { call.allowForRaisedLimit() })
	t.noteIdleGaps()
	t.project = r.projects.nameOf(t.Folder)
	if t.SubAgent == nil {
		r.written[t.Session] = append(r.written[t.Session], place{interval.Interval{Start: t.Start, End: t.End}, t.key})
		r.out.write(t, "")
		return
	}
	r.out.write(t, turnAt(r.written[t.SubAgent.Parent], t.Start))
}

// Finish passes on the last spans.
func (r *Reader) Finish() error {
	for _, turns := range r.copies {
		r.take(turns)
	}
	var copies [][]*Turn // A fork may have the sub-agents of its original too.
	for _, turns := range r.subAgents {
		if turns[0].IsCopy {
			copies = append(copies, turns)
		} else {
			r.hosts = append(r.hosts, r.originals.dropCopies(turns)...)
		}
	}
	for _, turns := range copies {
		r.hosts = append(r.hosts, r.originals.dropCopies(turns)...)
	}
	outermost := placeSubAgents(r.hosts)
	r.copies, r.subAgents, r.hosts, r.originals = nil, nil, nil, originals{}
	for i, t := range outermost {
		r.write(t)
		outermost[i] = nil // A long list is freed as it is worked through.
	}
	r.out.flush()
	if r.files > 0 && r.out.spans == 0 {
		return fmt.Errorf("%w in the %s, of which %s could not be read",
			ErrNoCall, words.Count(r.files, "log"), words.Count(r.skipped, "line"))
	}
	return r.out.err
}

// ErrNoCall is the cause of the error for logs that have nothing to measure.
var ErrNoCall = errors.New("there is no model call")
