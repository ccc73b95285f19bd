package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/stagebar/stagebar/internal/jsonscan"
)

// jobSize is how many bytes of documents one goroutine decodes at a time.
const jobSize = 256 << 10

// document is one top-level JSON object.
type document struct {
	data []byte
	line int // where it starts
}

// splitter cuts a stream into objects. They may be on lines, in an array, or
// just one after another.
type splitter struct {
	json    jsonscan.Scanner
	line    int
	arrays  int    // open around the objects
	current []byte // the object so far
}

// split adds the objects that end in p to into. It keeps p.
func (sp *splitter) split(p []byte, into []document) ([]document, error) {
	for len(p) > 0 {
		if len(sp.current) == 0 && p[0] != '{' {
			if err := sp.between(p); err != nil {
				return into, err
			}
			p = p[1:]
			continue
		}
		n, ended := sp.json.Scan(p)
		if len(sp.current)+n > MaxDocument {
			return into, fmt.Errorf("line %d: %w", sp.line, errTooLarge)
		}
		if sp.json.MaxDepth > MaxDepth {
			return into, fmt.Errorf("line %d: the JSON is nested deeper than the limit of %d", sp.line, MaxDepth)
		}
		if len(sp.current) == 0 {
			sp.current = p[:n:n]
		} else {
			sp.current = append(sp.current, p[:n]...)
		}
		if p = p[n:]; ended {
			into = append(into, document{sp.current, sp.line})
			sp.line, sp.current = sp.line+bytes.Count(sp.current, []byte("\n")), nil
		}
	}
	return into, nil
}

func (sp *splitter) between(p []byte) error {
	switch c := p[0]; {
	case c == '\n':
		sp.line++
	case c == '[':
		if sp.arrays++; sp.arrays > MaxDepth {
			return fmt.Errorf("line %d: the JSON is nested deeper than the limit of %d", sp.line, MaxDepth)
		}
	case c == ']' && sp.arrays > 0:
		sp.arrays--
	case c != ' ' && c != '\t' && c != '\r' && c != ',' && c != 0x1a:
		line, _, _ := bytes.Cut(p, []byte("\n"))
		return fmt.Errorf("line %d: expected a JSON object, but found %.30q", sp.line, line)
	}
	return nil
}

// readJSON decodes on every core, since decoding is most of a report's time.
func (s *scanner) readJSON(in io.Reader) error {
	workers, ctx := errgroup.WithContext(s.ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var first struct { // the earliest failure, whichever worker met one first
		sync.Mutex
		line int
		err  error
	}
	submit := func(job []document) {
		workers.Go(func() error {
			err := s.decodeAll(job)
			first.Lock()
			defer first.Unlock()
			if err != nil && (first.err == nil || job[0].line < first.line) {
				first.line, first.err = job[0].line, err
			}
			return err
		})
	}

	sp := splitter{line: 1}
	var err error
	for total := 0; err == nil && ctx.Err() == nil; {
		buffer, n, readErr := make([]byte, jobSize), 0, error(nil)
		for more := 0; n < len(buffer) && readErr == nil; n += more {
			more, readErr = in.Read(buffer[n:])
		}
		var job []document
		if job, err = sp.split(buffer[:n], nil); len(job) > 0 {
			submit(job)
		}
		total += n
		err = cmp.Or(err, readFailure(readErr, total))
	}
	_ = workers.Wait() // first has it.
	if errors.Is(err, io.EOF) {
		err = s.checkEnd(&sp)
	}
	return cmp.Or(first.err, err, s.ctx.Err())
}

func (s *scanner) checkEnd(sp *splitter) error {
	lines := bytes.Count(bytes.TrimSpace(sp.current), []byte("\n"))
	switch {
	case len(sp.current) > 0 && s.ownRun && lines == 0 && s.spans.Load() > 0:
		s.Warn(fmt.Sprintf("%s: line %d is torn, as after a kill, and is passed over", s.name, sp.line))
	case len(sp.current) > 0:
		return fmt.Errorf("line %d: the JSON document that starts here is cut off after %d bytes", sp.line, len(sp.current))
	case sp.arrays > 0:
		return fmt.Errorf("line %d: the JSON array is cut off before its closing bracket", sp.line)
	}
	return nil
}

func (s *scanner) decodeAll(job []document) error {
	all := ptrace.NewTraces()
	for _, doc := range job {
		traces, err := decode(doc.data)
		if err == nil {
			err = CheckTimes(traces)
		}
		if err != nil {
			if wrong, ok := errors.AsType[syntaxError](err); ok {
				doc.line += bytes.Count(doc.data[:wrong.offset], []byte("\n"))
			}
			return fmt.Errorf("line %d: %w", doc.line, err)
		}
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	return s.deliver(all)
}
