package profile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/result"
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

	Prompt  io.Writer         // gets the last pass's prompt
	Say     func(text string) // tells the user
	OnStage func(name string)
}

type providers struct {
	traces  trace.TracerProvider
	metrics metric.MeterProvider
}

type profiler struct {
	Config
	wire    *wire
	scratch string
	prompt  *os.File // on disk, so that a prompt of any size takes no memory
	tree    *otelpack.Tree
	packed  otelpack.Packed
	notes   []string
}

// Run records the passes with the pipeline. It stops at the first that fails.
func Run(ctx context.Context, cfg Config, pipeline *recorder.Pipeline) error {
	p := &profiler{Config: cfg}
	var err error
	if p.scratch, err = os.MkdirTemp("", "stagebar-"); err != nil {
		return err
	}
	defer os.RemoveAll(p.scratch)
	p.OwnPaths = append(slices.Clip(p.OwnPaths), p.scratch)
	if p.prompt, err = os.CreateTemp(p.scratch, "prompt-"); err != nil {
		return err
	}
	defer p.prompt.Close()
	if p.wire, err = newWire(cfg); err != nil {
		return err
	}
	defer p.wire.close()

	for number := 1 - cfg.Warmup; number <= cfg.Runs && err == nil; number++ {
		with := providers{pipeline.Traces, pipeline.Metrics}
		if number < 1 {
			with = providers{tracenoop.NewTracerProvider(), metricnoop.NewMeterProvider()}
		}
		err = p.pass(ctx, number, with)
	}
	p.checkPatterns()
	pipeline.Recorder.Describe(p.files(), p.notes...)
	if cfg.Prompt != nil && p.packed.Files != nil {
		_, copyErr := io.Copy(cfg.Prompt, io.NewSectionReader(p.prompt, 0, p.packed.Bytes))
		err = cmp.Or(err, copyErr)
	}
	return err
}

func (p *profiler) pass(ctx context.Context, number int, with providers) (err error) {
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
	stage := func(stage names.Stage, work func(context.Context) error) {
		if err == nil {
			p.OnStage(p.describe(number, stage))
			pprof.Do(ctx, pprof.Labels("stage", stage.String()), func(ctx context.Context) { err = work(ctx) })
		}
	}

	var answer answer
	patch := p.Patch
	stage(names.Walk, func(ctx context.Context) error { return p.walk(ctx, traces, metrics) })
	stage(names.Pack, func(ctx context.Context) error { return p.pack(ctx, traces, metrics) })
	stage(names.Wire, func(ctx context.Context) (err error) {
		answer, err = p.wire.send(ctx, client, io.NewSectionReader(p.prompt, 0, p.packed.Bytes))
		return err
	})
	stage(names.Parse, func(ctx context.Context) error {
		_, span := otelpack.Start(ctx, otelpack.StageParse, traces, metrics)
		defer span.End()
		span.AddBytes(int64(len(answer.body)))
		text, err := p.wire.text(answer)
		if span.SetError(err); p.Patch == nil {
			patch = []byte(text)
		}
		return err
	})
	stage(names.Apply, func(ctx context.Context) error {
		return p.apply(ctx, patch, traces, metrics, otelpack.WithOutputDir(output))
	})
	return err
}

func (c Config) describe(pass int, stage names.Stage) string {
	text := fmt.Sprintf("pass %d of %d: %s", pass, c.Runs, stage)
	if pass < 1 {
		text = "warm-up: " + stage.String()
	}
	if stage == names.Pack && c.CountTokens != nil {
		text += " and count tokens"
	}
	return text
}

// checkPatterns tells of a rule that left nothing out, which is likely a typing error.
func (p *profiler) checkPatterns() {
	for _, pattern := range p.Patterns {
		if p.Ignores && p.tree != nil && !strings.HasPrefix(pattern, "!") &&
			!slices.ContainsFunc(p.tree.Skipped, func(skip otelpack.Skip) bool { return strings.HasSuffix(skip.Reason, ": "+pattern) }) {
			p.Say(fmt.Sprintf("--ignore %s left nothing out", pattern))
		}
	}
}

func (c Config) walkOptions() []otelpack.WalkOption {
	return []otelpack.WalkOption{
		otelpack.WithSizes(), otelpack.WithIgnores(c.Ignores), otelpack.WithIgnorePatterns(c.Patterns...),
		otelpack.WithIgnoreFiles(c.IgnoreFiles...), otelpack.WithoutPaths(c.OwnPaths...),
	}
}

// Check returns what is wrong with the root or the rules. A walk whose context
// is done gets that far, and warms no cache.
func (c Config) Check(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := otelpack.Walk(ctx, c.Root, c.walkOptions()...); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (p *profiler) walk(ctx context.Context, opts ...otelpack.WalkOption) error {
	tree, err := otelpack.Walk(ctx, p.Root, append(opts, p.walkOptions()...)...)
	if err == nil {
		p.tree = tree
	}
	return err
}

func (p *profiler) pack(ctx context.Context, opts ...otelpack.PackOption) error {
	opts = append(opts, otelpack.WithCap(p.Cap), otelpack.WithSuffixes(p.Suffixes...), otelpack.WithTokenCounter(p.CountTokens))
	if p.Secrets {
		opts = append(opts, otelpack.WithSecrets())
	}
	packed, err := otelpack.Pack(ctx, p.prompt, p.tree, opts...)
	if err == nil {
		p.packed = packed
	}
	return err
}

// apply fails the run only for the user's own patch. What a model writes is a result.
func (p *profiler) apply(ctx context.Context, patch []byte, opts ...otelpack.ApplyOption) error {
	if p.Patch == nil && !bytes.Contains(patch, []byte("@@")) && !bytes.Contains(patch, []byte("diff --git")) {
		p.note("The reply held no patch, so nothing was applied.")
		return nil
	}
	_, err := otelpack.Apply(ctx, p.Root, patch, opts...)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case p.Patch != nil:
		return fmt.Errorf("the patch does not apply: %w", err)
	case errors.Is(err, otelpack.ErrNoPatch):
		p.note("The reply held no patch, so nothing was applied.")
	default:
		// The error quotes the reply, so it is said and not recorded.
		p.note("The patch in the reply was refused.")
		p.Say("the patch in the reply does not apply: " + err.Error())
	}
	return nil
}

func (p *profiler) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// files returns the rows of files.csv.
func (p *profiler) files() []result.File {
	if p.tree == nil || p.packed.Files == nil {
		return nil
	}
	files := make([]result.File, 0, len(p.packed.Files)+len(p.tree.Skipped))
	for _, f := range p.packed.Files {
		files = append(files, result.File{Path: f.Path, Bytes: maybe.Of(f.Size), PackedBytes: f.PackedBytes, Status: string(f.Status), Reason: f.Reason})
	}
	for _, skip := range p.tree.Skipped {
		files = append(files, result.File{Path: skip.Path, Status: string(otelpack.StatusSkipped), Reason: skip.Reason})
	}
	slices.SortFunc(files, func(a, b result.File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}
