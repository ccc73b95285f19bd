package otelpack

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/instrument/filelist"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const scopeName = names.Module + "/otelpack"

// Stage is a local part of an agent's work.
type Stage string

// The stages.
const (
	StageWalk  Stage = "walk"  // finding files
	StagePack  Stage = "pack"  // building the prompt
	StageParse Stage = "parse" // decoding a reply
	StageApply Stage = "apply" // changing files
	StageWait  Stage = "wait"  // waiting on a person, which is not active time
)

// Span is a stage in progress. Its methods are safe for concurrent use.
type Span struct {
	ctx    context.Context
	span   trace.Span
	meters *instrument.Meters
	stage  work.Stage
	start  time.Time
	list   filelist.Box

	mu      sync.Mutex
	bytes   int64
	counted bool
	files   []PackedFile
	ended   bool
}

// Start begins a span for a stage, which lasts until [Span.End]. Stages started
// with the returned context take their time out of this one's.
func Start(ctx context.Context, stage Stage, opts ...Option) (context.Context, *Span) {
	cfg := newConfig()
	for _, opt := range opts {
		opt.applyWalk(&cfg)
	}
	return cfg.start(ctx, stage)
}

func (c *config) start(ctx context.Context, stage Stage) (context.Context, *Span) {
	s := &Span{meters: c.providers.Meters(), stage: work.ParseStage(string(stage)), start: clock.Now()}
	if stage == StagePack {
		ctx = s.list.Open(ctx)
		defer s.list.Close()
	}
	s.ctx, s.span = c.providers.Start(ctx, scopeName, string(stage),
		trace.WithTimestamp(s.start), trace.WithAttributes(names.StageKey.String(string(stage))))
	return s.ctx, s
}

// AddBytes adds n to the bytes that the stage has handled. If it is never
// called, they are unknown.
func (s *Span) AddBytes(n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes, s.counted = s.bytes+n, true
}

// SetError marks the stage as failed. It records the kind of err and never its
// text. A nil err does nothing.
func (s *Span) SetError(err error) {
	if err != nil {
		errtype.Mark(s.span, errtype.Of(err))
	}
}

// End ends the stage. Only the first End has any effect.
func (s *Span) End() {
	end := clock.Now()
	s.mu.Lock()
	ended, bytes, counted, files := s.ended, s.bytes, s.counted, s.files
	s.ended = true
	s.mu.Unlock()
	if ended {
		return
	}
	if counted {
		s.span.SetAttributes(names.BytesKey.Int64(bytes))
	}
	if len(files) > 0 {
		s.list.Publish(func() []filelist.File { return rowsOf(files, nil) })
	}
	s.meters.RecordStage(s.ctx, s.stage, end.Sub(s.start))
	s.span.End(trace.WithTimestamp(end))
}
