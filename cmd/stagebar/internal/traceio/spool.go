package traceio

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/span"
)

// Spool keeps the inputs' spans on disk until all have been read and chosen from,
// so that bad input changes nothing, and a million spans need no memory.
type Spool struct {
	encoder recorder.Encoder
	mu      sync.Mutex
	file    *os.File
}

// NewSpool returns an empty spool, which must be closed.
func NewSpool(keepContent bool) (*Spool, error) {
	file, err := os.CreateTemp("", "stagebar-spool-")
	return &Spool{encoder: recorder.Encoder{KeepContent: keepContent}, file: file}, err
}

// Add is a [Consumer].
func (s *Spool) Add(traces ptrace.Traces) error {
	line, _ := s.encoder.Encode(traces)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.file.Write(line)
	return err
}

// Replay passes on each of the spans once. They are those of [Loaded.Distinct],
// so a copy that was written while a span was open gives way to the last.
func (s *Spool) Replay(ctx context.Context, spans []*span.Span, consume Consumer) error {
	done := make([]bool, len(spans))
	wanted := func(otlp ptrace.Span) bool {
		id := otlp.SpanID()
		at, found := span.Find(spans, span.TraceID(otlp.TraceID()), binary.BigEndian.Uint64(id[:]))
		if !found || id.IsEmpty() {
			return found
		}
		_, unfinished := otlp.Attributes().Get(string(names.UnfinishedKey))
		if done[at] || spans[at].End != int64(otlp.EndTimestamp()) || unfinished && !spans[at].Has(span.Unfinished) {
			return false
		}
		done[at] = true
		return true
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for in := bufio.NewReader(s.file); ctx.Err() == nil; {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		traces, decodeErr := DecodeOTLP(line)
		if err := cmp.Or(err, decodeErr); err != nil {
			return err
		}
		Keep(traces, wanted)
		if traces.SpanCount() > 0 {
			if err := consume(traces); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// Close removes the spool.
func (s *Spool) Close() error { return errors.Join(s.file.Close(), os.Remove(s.file.Name())) }

// Keep removes the other spans from traces.
func Keep(traces ptrace.Traces, wanted func(ptrace.Span) bool) {
	traces.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			scope.Spans().RemoveIf(func(otlp ptrace.Span) bool { return !wanted(otlp) })
			return scope.Spans().Len() == 0
		})
		return resource.ScopeSpans().Len() == 0
	})
}
