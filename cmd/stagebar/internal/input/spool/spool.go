// Package spool keeps spans in a temporary file until all of a command's inputs
// have been read and chosen from. So bad input changes nothing, and a million
// spans need no memory. Pieces of OTLP go in, and each chosen span comes out once.
package spool

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder"
)

// Spool is the file. It is safe for concurrent use until it is replayed.
type Spool struct {
	mu   sync.Mutex
	file *os.File
}

// New returns an empty spool, which must be closed.
func New() (*Spool, error) {
	file, err := os.CreateTemp("", "stagebar-spool-")
	return &Spool{file: file}, err
}

// Add keeps the spans.
func (s *Spool) Add(traces ptrace.Traces) error {
	line := runfolder.Line(traces, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.file.Write(line)
	return err
}

// Replay passes on each of the spans once. They come from [span.Distinct],
// so a copy that was written while a span was open gives way to the last.
func (s *Spool) Replay(ctx context.Context, spans []*span.Span, consume func(ptrace.Traces) error) error {
	done := make([]bool, len(spans))
	wanted := func(otlp ptrace.Span) bool {
		id := otlp.SpanID()
		at, found := span.Find(spans, span.TraceID(otlp.TraceID()), binary.BigEndian.Uint64(id[:]))
		if !found || id.IsEmpty() {
			return found
		}
		_, unfinished := otlp.Attributes().Get(string(names.UnfinishedKey))
		if done[at] || int64(otlp.EndTimestamp()) < spans[at].End || unfinished && !spans[at].Has(span.Unfinished) {
			return false
		}
		// A turn of a command is cut out of longer spans.
		otlp.SetStartTimestamp(pcommon.Timestamp(spans[at].Start))
		otlp.SetEndTimestamp(pcommon.Timestamp(spans[at].End))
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
		traces, decodeErr := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line)
		if err := cmp.Or(err, decodeErr); err != nil {
			return err
		}
		dialect.Keep(traces, wanted)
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
