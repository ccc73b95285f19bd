package capture

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/contrib/propagators/envcar"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelocc"
)

// settle is how long after the command's exit its last requests get to arrive.
const settle = 100 * time.Millisecond

// pass is one measured run of the command.
type pass struct {
	root       trace.SpanContext
	start, end time.Time
	// transport is the pass's own, so that no conversation seems to continue the last pass's.
	transport   http.RoundTripper
	provisional provisional
	lastExport  atomic.Int64       // when spans last came, in Unix nanoseconds
	processes   *processes.Watcher // nil if they are not followed
	lookingUp   sync.Mutex         // held while a caller's process is looked for
}

// roundTrip reads the agent's trace context, if the request has one, and writes none.
func (p *pass) roundTrip(req *http.Request) (*http.Response, error) {
	p.noteCaller(req)
	ctx := trace.ContextWithSpanContext(req.Context(), p.root)
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(req.Header))
	return p.transport.RoundTrip(req.WithContext(ctx))
}

// WarmUp runs the command once, and records nothing.
func (s *Session) WarmUp() (Exit, error) {
	s.config.Tape.BeginPass(false)
	exit, err := s.config.Child.run(s.commandLine, s.env, watchers{})
	return s.endPass(exit, err)
}

// endPass waits for the command's last requests. A command that left its tape has failed,
// whatever it made of that itself.
func (s *Session) endPass(exit Exit, err error) (Exit, error) {
	time.Sleep(settle)
	note, tapeErr := s.config.Tape.EndPass(exit.Code == 0 && err == nil)
	isStoppedReplay := exit.Stop && s.config.Replays // It has left requests out, of course.
	if note != "" && !isStoppedReplay && !s.config.TapeIsTemporary {
		s.config.Warn(note)
	}
	if tapeErr != nil && !exit.Stop && err == nil {
		return Exit{}, tapeErr
	}
	return exit, err
}

// Measure runs the command once, under a root span. [Session.RecordTo] must have been called.
func (s *Session) Measure(ctx context.Context, number int) (Exit, error) {
	pass := &pass{transport: s.measuringTransport(), provisional: provisional{}}
	s.config.Tape.BeginPass(true)
	releaseInferred := s.pipeline.Recorder.HoldInferred()
	watchers := s.startWatchers()
	pass.start, pass.processes = clock.Now(), watchers.processes
	ctx = propagation.TraceContext{}.Extract(ctx, &envcar.Carrier{})
	ctx, root := s.tracer().Start(ctx, names.SpanRun+" "+s.config.Child.name(),
		trace.WithTimestamp(pass.start), trace.WithAttributes(names.PassKey.Int(number)))
	pass.root = root.SpanContext()
	s.pass.Store(pass)

	// The local run is to be whole, whatever the sampler has decided to forward.
	if !pass.root.IsSampled() {
		s.receiver.KeepLocal(pass.root.TraceID())
	}
	env := slices.Clone(s.env)
	sampled := trace.ContextWithSpanContext(ctx, pass.root.WithTraceFlags(trace.FlagsSampled))
	setEnv := func(name, value string) { env = append(env, name+"="+value) }
	propagation.TraceContext{}.Inject(sampled, &envcar.Carrier{SetEnvFunc: setEnv})

	stopProvisional := s.keepProvisional(pass, watchers)
	exit, err := s.config.Child.run(s.commandLine, env, watchers)
	seen := watchers.stop()
	pass.end = clock.Now()
	stopProvisional()
	s.config.Tape.Ran(seen.tree.Lives())
	wasInterrupted := exit.Interrupted
	if wasInterrupted {
		root.SetAttributes(names.UnfinishedKey.Bool(true))
	} else if exit.Code != 0 {
		errtype.Mark(root, "exit_"+strconv.Itoa(exit.Code))
	}
	root.End(trace.WithTimestamp(pass.end))

	exit, err = s.endPass(exit, err)
	s.heirs.Known = append(s.heirs.Known, seen.tree.Survivors...)
	var stoppedAt time.Time
	if wasInterrupted && len(seen.terminal) == 0 { // At its own prompt, an agent may have dropped a tool long before.
		stoppedAt = pass.end
	}
	s.calls.addUnanswered(s.tracer(), stoppedAt)
	spans := s.spansOf(pass)
	releaseInferred(spans)
	// A person may pause before leaving, and the known agents are slow to shut down.
	endsQuietly := len(seen.terminal) > 0 || s.config.Preset.Agent != ""
	s.evidence.unflushed = s.evidence.unflushed || pass.mayBeUnflushed(spans, endsQuietly)
	s.addWatched(ctx, pass, seen, spans)
	return exit, err
}

func (s *Session) tracer() trace.Tracer { return s.pipeline.Traces.Tracer(names.Module) }

func (s *Session) measuringTransport() http.RoundTripper {
	options := []otelocc.TransportOption{
		otelocc.WithPropagators(propagation.NewCompositeTextMapPropagator()),
		otelocc.WithTracerProvider(s.pipeline.Traces), otelocc.WithMeterProvider(s.pipeline.Metrics),
	}
	if !s.config.Prompts {
		options = append(options, otelocc.WithoutPrompts())
	}
	return otelocc.NewTransport(s.upstream, options...)
}
