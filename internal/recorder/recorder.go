package recorder

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/instrument/filelist"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/runfolder"
)

const (
	// DefaultSpanLimit is the number of spans after which a run rolls.
	DefaultSpanLimit = 1_000_000
	// CollectorWait is the longest that a flush or a shutdown waits for a collector.
	CollectorWait = 3 * time.Second
)

// Config says what a Recorder does beside writing its folder.
type Config struct {
	Encoder
	Forward   []sdktrace.SpanExporter
	Report    io.Writer
	Agents    findings.Agents // for the advice in a report
	SpanLimit int             // 0 for the default
	DiskLimit int64           // 0 for none
}

// Recorder is a span processor that writes a run folder.
type Recorder struct {
	config     Config
	intake     intake
	forwarders []*forwarder
	held       held
	stop       chan struct{}
	stopped    sync.WaitGroup
	exported   atomic.Bool                   // spans came through ExportSpans
	notRelayed atomic.Int64                  // spans that someone else failed to forward
	files      atomic.Pointer[filelist.Rows] // of the last pack stage that listed them
	refused    atomic.Int64                  // spans of this run that someone else could not take

	mu          sync.Mutex // guards what follows, and is held across I/O
	store       store
	notes       []string
	forwardBase int64 // forwarding losses that earlier runs have counted
	final       *analysis.Run

	shutdown           sync.Once
	localErr, relayErr error
}

// New starts a run in dir.
func New(dir string, config Config) (*Recorder, error) {
	folder, err := runfolder.Create(dir, warn)
	if err != nil {
		return nil, err
	}
	folder.HideFromGit()
	r := &Recorder{
		config: config,
		intake: intake{
			encoder: config.Encoder, spanLimit: cmp.Or(config.SpanLimit, DefaultSpanLimit),
			wake: make(chan struct{}, 1), open: map[spanKey]openSpan{},
		},
		stop:  make(chan struct{}),
		store: store{dir: folder, copies: map[recordKey]span.Span{}, settings: config.cleanSettings()},
	}
	r.prune()
	for _, next := range config.Forward {
		r.forwarders = append(r.forwarders, newForwarder(next))
	}
	r.stopped.Go(r.work)
	return r, nil
}

// OnStart tracks the span, so that it is recorded even if it never ends.
func (r *Recorder) OnStart(ctx context.Context, span sdktrace.ReadWriteSpan) {
	r.intake.started(span)
	if span.Name() == work.Pack.String() {
		filelist.Subscribe(ctx, func(rows filelist.Rows) { r.files.Store(&rows) })
	}
	if isOthersTool(span) {
		instrument.TimedTools.Note(span.Name(), span, span.Parent())
	}
}

// isOthersTool reports whether the agent, or its framework, is timing a tool with a span of its own.
func isOthersTool(span sdktrace.ReadOnlySpan) bool {
	if strings.HasPrefix(span.InstrumentationScope().Name, names.Module) {
		return false
	}
	marksTool := func(attr attribute.KeyValue) bool {
		return attr == semconv.GenAIOperationNameExecuteTool || attr == names.StageKey.String(work.Tool.String())
	}
	return strings.HasPrefix(span.Name(), names.SpanTool) || slices.ContainsFunc(span.Attributes(), marksTool)
}

// OnEnd queues the span, and forwards it if it is sampled.
func (r *Recorder) OnEnd(span sdktrace.ReadOnlySpan) {
	r.intake.ended(span)
	if len(r.forwarders) > 0 && span.SpanContext().IsSampled() && !r.held.take(span) {
		r.forward(span)
	}
}

func (r *Recorder) forward(span sdktrace.ReadOnlySpan) {
	for _, f := range r.forwarders {
		f.add(span)
	}
}

// ExportSpans takes spans from a batcher.
func (r *Recorder) ExportSpans(_ context.Context, spans []sdktrace.ReadOnlySpan) error {
	r.exported.Store(true)
	for _, span := range spans {
		r.OnEnd(span)
	}
	return nil
}

// AddTraces takes over spans from another process. It does not forward them.
func (r *Recorder) AddTraces(traces ptrace.Traces) { r.intake.addTraces(traces) }

// NotForwarded counts spans from AddTraces that did not reach the collector.
func (r *Recorder) NotForwarded(spans int64) { r.notRelayed.Add(spans) }

// NotRecorded counts spans that were refused before AddTraces, in lost.local. They
// are their sender's fault, and no failure of the run.
func (r *Recorder) NotRecorded(spans int64) { r.refused.Add(spans) }

// SetNotes gives the reader of the report what spans cannot say.
func (r *Recorder) SetNotes(notes ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = notes
}

// AddSetting records a setting that was not known when the run began. It is not forwarded.
func (r *Recorder) AddSetting(key, value string) {
	value = redact.Setting(key, valid(value))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store.settings[key] = value
	if err := r.store.dir.Append(runfolder.SettingLine(key, value)); err != nil {
		r.store.fail(0, err)
	}
}

// Records returns the finished spans of the current run. They must not be changed.
func (r *Recorder) Records() span.Records {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drain()
	return slices.Clip(r.store.records)
}

// ForceFlush writes the folder as it stands, and then waits a while for the collector.
func (r *Recorder) ForceFlush(ctx context.Context) error {
	saved := make(chan error, 1)
	go func() { saved <- r.flush() }()
	var err error
	select {
	case err = <-saved:
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, CollectorWait)
	defer cancel()
	for _, f := range r.forwarders {
		err = errors.Join(err, f.flush(ctx))
	}
	return err
}

func (r *Recorder) flush() (err error) {
	r.intake.copyAll()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.final == nil {
		_, err = r.save(false)
	}
	return err
}

// Shutdown writes the folder whatever the state of ctx, and then waits a while
// for the collector. Only the first call does anything, or returns an error.
func (r *Recorder) Shutdown(ctx context.Context) (err error) {
	r.shutdown.Do(func() {
		r.finish(ctx)
		err = errors.Join(r.localErr, r.relayErr)
	})
	return err
}

// finish writes the folder before it waits for a collector, in case the process is
// killed meanwhile. It then corrects the count of spans that were not forwarded.
func (r *Recorder) finish(ctx context.Context) {
	r.intake.close()
	close(r.stop)
	r.stopped.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	run, saveErr := r.save(true)

	ctx, cancel := context.WithTimeout(ctx, CollectorWait)
	defer cancel()
	var all sync.WaitGroup
	errs := make([]error, len(r.forwarders))
	for i, f := range r.forwarders {
		all.Go(func() { errs[i] = f.shutdown(ctx) })
	}
	all.Wait()
	if lost := r.context(true).Lost; lost != run.Lost && saveErr == nil {
		run.Lost = lost
		saveErr = r.store.dir.SaveSummary(run)
	}
	if saveErr != nil && r.store.failure == nil {
		otel.Handle(saveErr)
	}
	r.final = run
	r.localErr = errors.Join(r.store.err(), saveErr, r.store.dir.Close())
	r.relayErr = errors.Join(errs...)
	if r.config.Report != nil {
		r.localErr = errors.Join(r.localErr, report.WriteFile(r.config.Report, run))
	}
}

// Outcome returns the finished run and its folder, and what went wrong locally.
// It is valid after Shutdown.
func (r *Recorder) Outcome() (run *analysis.Run, dir string, err error) {
	return r.final, r.store.dir.Path, r.localErr
}
