package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/runfile"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/words"
)

const largeRun = 500_000

// store is the current run, on disk and in memory. It is not safe for concurrent use.
type store struct {
	dir      *runfile.Dir
	records  span.Records
	settings map[string]string
	since    int64 // when the run before this one ended, if this process rolled it
	written  int64 // finished spans in the trace file
	lost     int64 // in this run
	allLost  int64 // since the start
	failure  error // the first
}

// fail counts lost spans, and tells the error handler about the first failure.
func (s *store) fail(spans int64, cause error) {
	s.lost, s.allLost = s.lost+spans, s.allLost+spans
	if s.failure == nil {
		s.failure = cause
		otel.Handle(fmt.Errorf("stagebar: the local run is not whole: %w", cause))
	}
}

func (s *store) err() error {
	if s.failure == nil {
		return nil
	}
	return fmt.Errorf("stagebar: %s did not reach %s: %w", words.Count(s.allLost, "span"), names.FileTrace, s.failure)
}

// add keeps the records even if the line cannot be written, so the report is still whole.
func (s *store) add(b *batch) {
	s.records = append(s.records, b.records.Spans)
	maps.Copy(s.settings, b.records.Settings)
	var finished int64
	for i := range b.records.Spans {
		if !b.records.Spans[i].Has(span.Unfinished) {
			finished++
		}
	}
	if err := s.dir.Append(b.line); err != nil {
		s.fail(finished, err)
	} else {
		s.written += finished
	}
}

// recover makes the folder again if someone has removed it.
func (s *store) recover() {
	if !s.dir.Removed() {
		return
	}
	s.fail(s.written, errors.New("it was removed from "+s.dir.Path))
	s.written = 0
	_ = s.dir.Close() // Nothing of it is left to lose.
	if dir, err := runfile.Create(s.dir.Path); err == nil {
		s.dir = dir
	}
}

func (s *store) analyze(context result.Context) *result.Run {
	if s.records.Len() >= largeRun {
		// The analysis needs a few large slices, which cannot use the gaps that recording has left.
		debug.FreeOSMemory()
	}
	context.Settings, context.Since = maps.Clone(s.settings), s.since
	return result.New(s.records.Spans(), context)
}

// roll saves the run into earlier/, and starts the next.
func (s *store) roll(context result.Context) {
	run := s.analyze(context)
	s.since = run.Start + int64(run.Rows.Wall())
	if err := cmp.Or(s.dir.Save(run), s.dir.Roll(), s.dir.Append(SinceLine(s.since))); err != nil {
		s.fail(0, err)
	}
	s.records, s.written, s.lost = nil, 0, 0
}
