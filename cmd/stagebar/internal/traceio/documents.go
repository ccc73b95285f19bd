package traceio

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
)

// readJSON decodes on every core, since decoding is most of a report's time.
func (s *scanner) readJSON(in io.Reader) error {
	workers, ctx := errgroup.WithContext(s.ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var first struct { // the earliest failure, whichever worker met one first
		sync.Mutex
		line int
		err  error
	}
	submit := func(j job) {
		workers.Go(func() error {
			defer j.release()
			err := s.decodeAll(j.documents)
			first.Lock()
			defer first.Unlock()
			if line := j.documents[0].line; err != nil && (first.err == nil || line < first.line) {
				first.line, first.err = line, err
			}
			return err
		})
	}

	sp := splitter{in: in, line: 1}
	var err error
	for err == nil && ctx.Err() == nil {
		var next job
		if next, err = sp.next(); len(next.documents) > 0 {
			submit(next)
		}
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

func (s *scanner) decodeAll(documents []document) error {
	all := ptrace.NewTraces()
	for _, doc := range documents {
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
