// Package agentlog reads the logs that agents keep of their own sessions. JSON Lines
// go in, and spans come out: a trace for each turn, with its model calls, tools,
// sub-agents and waits. What one agent's lines mean is a [Format], in its folder below
// package agents.
//
// The logs hold prompts and code. Only times, counts, ids and the names of models,
// tools and commands are taken from them. No format is stable, so a line that is not
// understood is counted and passed over.
package agentlog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/words"
)

// Reader reads any number of logs as one set, since a sub-agent has a file of its
// own. Its spans are complete only after [Reader.Finish].
type Reader struct {
	out       output
	originals originals
	// copies are the logs that say that they are copies, and subAgents those of sub-agents. They wait
	// until the originals are known. hosts are the turns that may have started a sub-agent.
	copies, subAgents [][]*Turn
	hosts             []*Turn
	// written has where each session's turns are, for the sub-agents that no tool is known to have started.
	written map[string][]place
	files   int
	gaps    gaps
}

// NewReader returns a reader that passes spans to consume.
func NewReader(consume func(ptrace.Traces) error) *Reader {
	return &Reader{
		out:       output{consume: consume},
		written:   map[string][]place{},
		originals: originals{maphash.MakeSeed(), map[uint64]unique.Handle[string]{}},
	}
}

// Read reads one log.
func (r *Reader) Read(ctx context.Context, format *Format, in *bufio.Reader) error {
	var turns []*Turn
	p := format.NewParser(Log{&turns, format})
	r.files++
	lines := lineReader{in: in}
	for ctx.Err() == nil && r.out.err == nil {
		line, err := lines.next()
		isLast := err != nil
		valid := gjson.Valid(line)
		switch {
		case valid && p.Read(gjson.Parse(line)):
		case strings.TrimSpace(line) == "":
		case isLast && !valid: // The agent is writing it now, or was killed.
		case !valid:
			p.Lose()
			fallthrough
		default:
			r.gaps.skipped++
		}
		if isLast {
			p.Finish()
			r.add(turns)
			if errors.Is(err, io.EOF) {
				break
			}
			return err
		}
	}
	return cmp.Or(r.out.err, ctx.Err())
}

// add takes the turns of one log.
func (r *Reader) add(turns []*Turn) {
	var own, subAgents []*Turn
	for _, t := range turns {
		if t.SubAgent == nil {
			own = append(own, t)
		} else {
			subAgents = append(subAgents, t)
		}
	}
	r.subAgents = append(r.subAgents, subAgents)
	if slices.ContainsFunc(own, func(t *Turn) bool { return t.IsCopy }) {
		r.copies = append(r.copies, own)
	} else {
		r.take(own)
	}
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
	r.gaps.count(t)
	if t.SubAgent == nil {
		r.written[t.Session] = append(r.written[t.Session], place{interval.Interval{Start: t.Start, End: t.End}, t.key})
		r.out.write(t, "")
		return
	}
	r.out.write(t, turnAt(r.written[t.SubAgent.Parent], t.Start))
}

// Finish passes on the last spans. It returns notes for the report.
func (r *Reader) Finish() (notes []string, err error) {
	for _, turns := range r.copies {
		r.take(turns)
	}
	for _, turns := range r.subAgents {
		r.hosts = append(r.hosts, r.originals.dropCopies(turns)...)
	}
	for _, t := range placeSubAgents(r.hosts) {
		r.write(t)
	}
	r.out.flush()
	if r.files > 0 && r.out.spans == 0 {
		return nil, fmt.Errorf("there is no model call in the %s, of which %s could not be read",
			words.Count(r.files, "log"), words.Count(r.gaps.skipped, "line"))
	}
	notes = r.gaps.notes()
	*r = Reader{out: output{err: r.out.err}}
	return notes, r.out.err
}
