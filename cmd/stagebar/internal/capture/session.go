package capture

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/contrib/propagators/envcar"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/otlpenv"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/otelocc"
)

// settle is how long after the child's exit its last requests get to arrive.
const settle = 100 * time.Millisecond

// Session is the servers around a command, through all of its passes.
type Session struct {
	pipeline *recorder.Pipeline
	receiver *receiver
	relays   map[otlpenv.Signal]*relay.Queue
	servers  []*http.Server
	upstream *http.Transport
	env      []string
	pass     atomic.Pointer[trace.SpanContext] // nil while warming up
	arrived  atomic.Bool
}

// Open starts the receiver and the proxies on loopback. The session must be closed.
func Open(pipeline *recorder.Pipeline, targets []otlpenv.Target, proxies []Proxy) (_ *Session, err error) {
	s := &Session{pipeline: pipeline, relays: map[otlpenv.Signal]*relay.Queue{}, upstream: http.DefaultTransport.(*http.Transport).Clone()}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	for _, target := range targets {
		if target.URL == nil {
			continue
		}
		sender, err := relay.NewSender(target)
		if err != nil {
			return nil, err
		}
		s.relays[target.Signal] = relay.NewQueue(sender, pipeline.Recorder.NotForwarded)
	}
	s.receiver = newReceiver(s.record, s.relays)
	address, err := s.serve(s.receiver)
	if err != nil {
		return nil, err
	}
	s.env = childEnv(address)

	// The agent's own Accept-Encoding passes, and none is added.
	s.upstream.DisableCompression, s.upstream.MaxIdleConnsPerHost = true, s.upstream.MaxIdleConns
	pipeline.Traces.RegisterSpanProcessor(markProxied{})
	for _, proxy := range proxies {
		if address, err = s.serve(proxy.handler(s.measuring())); err != nil {
			return nil, err
		}
		s.env = append(s.env, proxy.Variable+"="+proxy.value(address))
	}
	return s, nil
}

func (s *Session) serve(handler http.Handler) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }() // It returns when the session closes.
	return listener.Addr().String(), nil
}

// childEnv points the child's exporters at us. We pass on what was meant for
// another place, so the child needs nothing of how to reach that.
func childEnv(address string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, otlpenv.Prefix) && slices.ContainsFunc(
			[]string{"ENDPOINT", "HEADERS", "CERTIFICATE", "CLIENT_KEY", "INSECURE"},
			func(setting string) bool { return strings.HasSuffix(name, setting) })
	})
	// Of two values for a name, the later wins.
	defaults := []string{otlpenv.Prefix + "PROTOCOL=" + string(otlpenv.Protobuf), "OTEL_BSP_SCHEDULE_DELAY=200"}
	exporters := "otlp"
	if others := os.Getenv(otlpenv.Traces.ExporterVariable()); strings.Contains(others, "otlp") {
		exporters = others
	} else if others != "" && others != "none" {
		exporters += "," + others
	}
	return slices.Concat(defaults, env, []string{
		otlpenv.Prefix + "ENDPOINT=http://" + address, otlpenv.Traces.ExporterVariable() + "=" + exporters,
	})
}

func (s *Session) record(traces ptrace.Traces) {
	if s.pass.Load() != nil && traces.SpanCount() > 0 {
		s.arrived.Store(true)
		s.pipeline.Recorder.AddTraces(traces)
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// measuring returns the proxies' transport. It reads the agent's trace context, and writes none.
func (s *Session) measuring() http.RoundTripper {
	measured := otelocc.NewTransport(s.upstream, otelocc.WithPropagators(propagation.NewCompositeTextMapPropagator()),
		otelocc.WithTracerProvider(s.pipeline.Traces), otelocc.WithMeterProvider(s.pipeline.Metrics))
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		pass := s.pass.Load()
		if pass == nil {
			return s.upstream.RoundTrip(req)
		}
		s.arrived.Store(true)
		ctx := propagation.TraceContext{}.Extract(trace.ContextWithSpanContext(req.Context(), *pass), propagation.HeaderCarrier(req.Header))
		return measured.RoundTrip(req.WithContext(ctx))
	})
}

// Run runs the command once, under a root span if number is above 0.
func (s *Session) Run(ctx context.Context, child *Child, number int) (Exit, error) {
	defer time.Sleep(settle)
	if number < 1 {
		return child.run(s.env)
	}
	ctx = propagation.TraceContext{}.Extract(ctx, &envcar.Carrier{})
	ctx, span := s.pipeline.Traces.Tracer(names.Module).Start(ctx, "run "+child.name(),
		trace.WithTimestamp(clock.Now()), trace.WithAttributes(names.PassKey.Int(number)))
	s.pass.Store(new(span.SpanContext()))

	// The local run is to be whole whatever the sampler has decided to forward.
	if !span.SpanContext().IsSampled() {
		s.receiver.unsampled.Store(span.SpanContext().TraceID(), true)
	}
	env := slices.Clone(s.env)
	sampled := trace.ContextWithSpanContext(ctx, span.SpanContext().WithTraceFlags(trace.FlagsSampled))
	propagation.TraceContext{}.Inject(sampled, &envcar.Carrier{SetEnvFunc: func(name, value string) { env = append(env, name+"="+value) }})

	exit, err := child.run(env)
	if exit.Interrupted {
		span.SetAttributes(names.UnfinishedKey.Bool(true))
	} else if exit.Code != 0 {
		errtype.Mark(span, "exit_"+strconv.Itoa(exit.Code))
	}
	span.End(trace.WithTimestamp(clock.Now()))
	return exit, err
}

// Arrived reports whether any span or proxied request came from the command.
func (s *Session) Arrived() bool { return s.arrived.Load() }

// Close finishes the requests that are under way, and sends on what is waiting.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), recorder.CollectorWait)
	defer cancel()
	var all sync.WaitGroup
	for _, server := range s.servers {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_ = server.Shutdown(ctx) // What is still open then belongs to a process that outlived the command.
			_ = server.Close()
		})
	}
	all.Wait()
	for _, queue := range s.relays {
		all.Go(func() { queue.Close(ctx) })
	}
	all.Wait()
	s.upstream.CloseIdleConnections()
}
