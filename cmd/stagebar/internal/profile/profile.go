package profile

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"

	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/otelpack"
)

// StagesInPass is how often Config.OnStage is called in a pass.
const StagesInPass = 5

// Config says what to profile.
type Config struct {
	Root         string
	Ignores      bool
	Patterns     []string
	IgnoreFiles  []string
	OwnPaths     []string // what this run writes
	Cap          int64
	Suffixes     []string
	Secrets      bool
	CountTokens  func(string) (int, error)
	Endpoint     *Endpoint // nil for the embedded mock
	Patch        []byte    // to apply instead of the reply
	Runs, Warmup int

	Say     func(text string) // tells the user
	OnStage func(name string)
}

type providers struct {
	traces  trace.TracerProvider
	metrics metric.MeterProvider
}

// Profiler makes the passes over one tree.
type Profiler struct {
	Config
	wire    *wire
	scratch string
	prompt  *os.File // on disk, so that a prompt of any size takes no memory
	tree    *otelpack.Tree
	packed  otelpack.Packed
	replied bool
	notes   []string
}

// New returns a profiler, which must be closed.
func New(cfg Config) (*Profiler, error) {
	scratch, err := os.MkdirTemp("", "stagebar-")
	if err != nil {
		return nil, err
	}
	p := &Profiler{Config: cfg, scratch: scratch}
	p.OwnPaths = append(slices.Clip(p.OwnPaths), scratch)
	p.prompt, err = os.CreateTemp(scratch, "prompt-")
	if err == nil {
		p.wire, err = newWire(cfg)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close stops the mock, and removes the scratch files.
func (p *Profiler) Close() {
	if p.wire != nil {
		p.wire.close()
	}
	_ = p.prompt.Close()
	_ = os.RemoveAll(p.scratch)
}

// Run warms up and records, for a caller that does nothing in between.
func Run(ctx context.Context, cfg Config, pipeline *recorder.Pipeline) error {
	p, err := New(cfg)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.WarmUp(ctx); err != nil {
		return err
	}
	return p.Record(ctx, pipeline)
}

// WarmUp makes the passes that are not recorded.
func (p *Profiler) WarmUp(ctx context.Context) (err error) {
	for i := 0; i < p.Warmup && err == nil; i++ {
		err = p.pass(ctx, 0, providers{tracenoop.NewTracerProvider(), metricnoop.NewMeterProvider()})
	}
	return err
}

// Record makes the other passes. It stops at the first that fails.
func (p *Profiler) Record(ctx context.Context, pipeline *recorder.Pipeline) (err error) {
	for number := 1; number <= p.Runs && err == nil; number++ {
		err = p.pass(ctx, number, providers{pipeline.Traces, pipeline.Metrics})
	}
	p.checkPatterns()
	pipeline.Recorder.SetNotes(p.notes...)
	if p.tree != nil && p.Ignores {
		pipeline.Recorder.AddSetting(names.NotedPrefix+names.NotedIgnoreRules, p.notedRules())
	}
	return err
}

// Prompt returns the last prompt that was packed.
func (p *Profiler) Prompt() *io.SectionReader {
	return io.NewSectionReader(p.prompt, 0, p.packed.Bytes)
}

// pass does each stage once. Its number is 0 in a warm-up.
func (p *Profiler) pass(ctx context.Context, number int, with providers) (err error) {
	output, err := os.MkdirTemp(p.scratch, "patched-")
	if err != nil {
		return err
	}
	if _, err := p.prompt.Seek(0, io.SeekStart); err != nil {
		return err
	}
	client := p.wire.client(with)
	traces, metrics := otelpack.WithTracerProvider(with.traces), otelpack.WithMeterProvider(with.metrics)

	ctx, span := with.traces.Tracer(names.Module).Start(ctx, "profile",
		trace.WithTimestamp(clock.Now()), trace.WithAttributes(names.PassKey.Int(number)))
	defer func() {
		end := clock.Now()
		span.SetAttributes(p.learntSettings()...)
		if ctx.Err() != nil {
			span.SetAttributes(names.UnfinishedKey.Bool(true))
		} else if err != nil {
			errtype.Mark(span, errtype.Of(err))
		}
		span.End(trace.WithTimestamp(end))
	}()
	// The label lets pprof -tagfocus pick a stage's samples.
	stage := func(stage work.Stage, work func(context.Context) error) {
		if err == nil {
			p.OnStage(p.describe(number, stage))
			pprof.Do(ctx, pprof.Labels("stage", stage.String()), func(ctx context.Context) { err = work(ctx) })
		}
	}

	var answer answer
	patch := p.Patch
	stage(work.Walk, func(ctx context.Context) error { return p.walk(ctx, traces, metrics) })
	stage(work.Pack, func(ctx context.Context) error { return p.pack(ctx, traces, metrics) })
	stage(work.Wire, func(ctx context.Context) (err error) {
		answer, err = p.wire.send(ctx, client, p.Prompt())
		return err
	})
	stage(work.Parse, func(ctx context.Context) error {
		text, err := p.parse(ctx, answer, traces, metrics)
		if p.Patch == nil {
			patch = []byte(text)
		}
		return err
	})
	stage(work.Apply, func(ctx context.Context) error {
		return p.apply(ctx, patch, traces, metrics, otelpack.WithOutputDir(output))
	})
	return err
}

func (c Config) describe(pass int, stage work.Stage) string {
	text := fmt.Sprintf("pass %d of %d: %s", pass, c.Runs, stage)
	if pass < 1 {
		text = "warm-up: " + stage.String()
	}
	if stage == work.Pack && c.CountTokens != nil {
		text += " and count tokens"
	}
	return text
}
