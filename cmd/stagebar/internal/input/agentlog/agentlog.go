// Package agentlog reads the logs that agents keep of their own sessions. JSON Lines
// go in, and spans come out: a trace for each turn, with its model calls, tools,
// sub-agents and waits. What one agent's lines mean is a [Format], in its folder below
// package agents.
//
// The logs hold prompts and code. Only times, counts, ids and the names of models
// and tools are taken from them. No format is stable, so a line that is not
// understood is counted and passed over.
package agentlog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/words"
)

// Reader reads any number of logs as one set, since a sub-agent has a file of its
// own. Its spans are complete only after [Reader.Finish].
type Reader struct {
	out       output
	subAgents []*Turn             // They wait until every turn that may have started them is known.
	placed    map[string][]*place // by session

	files, skipped int
	uncounted      int // replies with no count of their output
	unsureTools    int // whose time may include a person's approval
}

// NewReader returns a reader that passes spans to consume.
func NewReader(consume func(ptrace.Traces) error) *Reader {
	return &Reader{out: output{consume: consume}, placed: map[string][]*place{}}
}

// Read reads one log.
func (r *Reader) Read(ctx context.Context, format *Format, in *bufio.Reader) error {
	p := format.NewParser(Log{r, format})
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
		default:
			r.skipped++
		}
		if isLast {
			p.Finish()
			if errors.Is(err, io.EOF) {
				break
			}
			return err
		}
	}
	return cmp.Or(r.out.err, ctx.Err())
}

// Finish passes on the last spans. It returns notes for the report.
func (r *Reader) Finish() (notes []string, err error) {
	r.placeSubAgents()
	r.out.flush()
	if r.files > 0 && r.out.spans == 0 {
		return nil, fmt.Errorf("there is no model call in the %s, of which %s could not be read",
			words.Count(r.files, "log"), words.Count(r.skipped, "line"))
	}
	if r.skipped > 0 {
		notes = append(notes, fmt.Sprintf("Skipped %s in the logs.", words.Count(r.skipped, "unknown line")))
	}
	if r.uncounted > 0 {
		notes = append(notes, fmt.Sprintf("The log does not count the output of %s, so the tokens out leave that out.",
			words.Count(r.uncounted, "model call")))
	}
	if r.unsureTools > 0 {
		notes = append(notes, fmt.Sprintf("For %s, the log cannot tell a person's approval from the tool's own time.",
			words.Count(r.unsureTools, "tool call")))
	}
	return notes, r.out.err
}
