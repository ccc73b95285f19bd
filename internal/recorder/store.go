package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

// store is the current run, on disk and in memory. It is not safe for concurrent use.
type store struct {
	dir       *runfolder.Dir
	records   span.Records
	copies    map[recordKey]span.Span // the latest of each open span
	settings  map[string]string
	since     int64 // when the run before this one ended, if this process rolled it
	missing   bool  // the folder was gone at the last look
	unwritten int64 // of those lost in this run, the ones that the disk did not take
	lost      int64 // in this run
	allLost   int64 // since the start
	failure   error // the first
}

type recordKey struct {
	trace span.TraceID
	id    uint64
}

// warn passes on what the user should know, but what is no failure of the run.
func warn(text string) { otel.Handle(errors.New("stagebar: " + text)) }

// fail counts lost spans, and tells the error handler about the first failure.
func (s *store) fail(spans int64, cause error) {
	s.lost += spans
	s.allLost += spans
	if s.failure == nil {
		s.failure = cause
		otel.Handle(fmt.Errorf("stagebar: the local run is not whole: %w", cause))
	}
}

func (s *store) err() error {
	if s.failure == nil {
		return nil
	}
	return fmt.Errorf("stagebar: %s did not reach %s: %w", words.Count(s.allLost, "span"), layout.FileTrace, s.failure)
}

// add keeps the records even if the line cannot be written, so the report is still whole.
func (s *store) add(b *batch) {
	if b.err != nil {
		s.fail(int64(b.count), b.err)
		return
	}
	finished := s.withoutCopies(b.records.Spans)
	s.records = append(s.records, finished)
	maps.Copy(s.settings, b.records.Settings)
	if err := s.dir.Append(b.line); err != nil {
		s.fail(int64(len(finished)), err)
		s.unwritten += int64(len(finished))
		s.dir.NoteUnwritten(s.unwritten)
	}
}

// withoutCopies sets the copies of open spans aside, where each replaces the one
// before, so that a span takes no more memory for staying open.
func (s *store) withoutCopies(records []span.Span) []span.Span {
	return slices.DeleteFunc(records, func(record span.Span) bool {
		key := recordKey{record.Trace, record.ID}
		if !record.Has(span.Unfinished) || record.ID == 0 {
			delete(s.copies, key)
			return false
		}
		if before, ok := s.copies[key]; !ok || record.End >= before.End {
			s.copies[key] = record
		}
		return true
	})
}

// watchFolder makes the folder again once two checks in a row have missed it. It does not do so at
// once, since "git stash -a" removes it too, and "git stash pop" fails if its files are there again.
func (s *store) watchFolder() {
	wasMissing := s.missing
	if s.missing = s.dir.Removed(); s.missing && wasMissing {
		_ = s.restore() // The trace is still open, and the next look tries again.
	}
}

// restore makes the folder again if someone has removed it.
func (s *store) restore() error {
	s.missing = false
	if !s.dir.Removed() {
		return nil
	}
	return s.dir.Restore()
}

// save analyses the run, and writes what follows from that. There is a run even
// with an error. If the run ends here, the store lets go of its spans.
func (s *store) save(context analysis.Context, ends bool) (run *analysis.Run, err error) {
	context.Settings, context.Since = maps.Clone(s.settings), s.since
	run = analysis.New(nil, context) // in case the analysis panics
	defer recoverInto(&err)
	all := append(slices.Clip(s.records), slices.Collect(maps.Values(s.copies)))
	if ends {
		s.records, s.copies = nil, map[recordKey]span.Span{}
	}
	run = analysis.New(passes.WithoutProvisional(all.Spans()), context)
	if err := s.restore(); err != nil {
		return run, err
	}
	return run, s.dir.Save(run)
}

// recoverInto turns a panic into an error, when deferred. A fault of ours may cost
// the run, but never the agent's process.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a fault in stagebar: %v", cause)
	}
}

// roll saves the run into earlier/, and starts the next.
func (s *store) roll(context analysis.Context) {
	run, err := s.save(context, true)
	s.since = run.Start + int64(run.Rows.Wall())
	err = cmp.Or(err, s.dir.Roll(), s.dir.Append(runfolder.SinceLine(s.since)))
	if err != nil {
		s.fail(0, err)
	}
	s.unwritten, s.lost = 0, 0
}
