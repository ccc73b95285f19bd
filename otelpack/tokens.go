package otelpack

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelpack/internal/text"
)

// tokens counts the tokens of what was packed. It reads the files a second time,
// so that the pack is timed alone and the prompt is never held in memory.
func (c *config) tokens(ctx context.Context, root string, files []PackedFile) (int64, error) {
	ctx, span := c.providers.Start(ctx, scopeName, names.SpanTokens)
	defer span.End()

	var total, next atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			sink := tokenSink{count: c.countTokens, total: &total}
			prompt := newPromptWriter(ctx, &sink, root, true)
			for i := next.Add(1) - 1; i < int64(len(files)); i = next.Add(1) - 1 {
				if _, err := prompt.add(files[i].File, files[i].PackedBytes); err != nil {
					return err
				}
			}
			if err := prompt.flush(); err != nil {
				return err
			}
			return sink.countUpTo(len(sink.pending))
		})
	}
	if err := workers.Wait(); err != nil {
		errtype.Mark(span, errtype.Of(err))
		return -1, fmt.Errorf("cannot count tokens: %w", err)
	}
	span.SetAttributes(names.TokensKey.Int64(total.Load()))
	return total.Load(), nil
}

// tokenSink hands text to the counter in pieces that end at a line where they can.
type tokenSink struct {
	count   func(string) (int, error)
	total   *atomic.Int64
	pending []byte
}

const maxPiece = 256 << 10

func (s *tokenSink) Write(p []byte) (int, error) {
	s.pending = append(s.pending, p...)
	end := bytes.LastIndexByte(s.pending, '\n') + 1
	if end == 0 {
		if len(s.pending) <= maxPiece {
			return len(p), nil
		}
		end = len(text.Prefix(s.pending, maxPiece))
	}
	return len(p), s.countUpTo(end)
}

func (s *tokenSink) countUpTo(end int) error {
	if end == 0 {
		return nil
	}
	n, err := s.count(string(s.pending[:end]))
	s.total.Add(int64(n))
	s.pending = append(s.pending[:0], s.pending[end:]...)
	return err
}
