package capture

import (
	"context"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/receiver"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/recorder"
)

// Config says what a session runs, and how it is measured.
type Config struct {
	Child  *Child
	Preset *presets.Preset
	// Routes are the proxies that the user has named. The preset may have more.
	Routes []proxy.Route
	// Tape records or replays what passes the proxies. The session closes it.
	Tape tape.Mode
	// TapeIsTemporary holds back what the tape says of itself, which would name a file that is gone in a moment.
	TapeIsTemporary bool
	// Replays says that it replays one, so that no model is to be reached.
	Replays    bool
	Collectors Collectors
	// Processes says whether to follow the programs that the command starts.
	Processes bool
	// Traits tell an agent's hooks and its own programs among those.
	Traits processes.Traits
	// Prompts says whether the proxies weigh each prompt.
	Prompts bool
	// Keeper is a command line that calls [keeper.Serve]. With none, the proxies end with the session.
	Keeper []string
	Warn   func(string)
}

// Session is the servers around a command, through all of its passes.
type Session struct {
	config      Config
	commandLine []string
	env         []string

	receiver *receiver.Receiver
	relays   []*relay.Queue
	server   *http.Server // the receiver's
	proxies  proxies
	network  *proxy.Upstream
	upstream http.RoundTripper // the network, or the tape in front of it
	close    func() error

	pipeline *recorder.Pipeline
	pass     atomic.Pointer[pass] // the latest, or nil while warming up
	evidence evidence
	senders  senders
	calls    calls
	passed   passed
	heirs    processes.Heirs
}

// Open starts the receiver and the proxies on loopback. The session must be closed.
func Open(config Config) (*Session, error) {
	s := &Session{config: config, network: proxy.NewUpstream(config.Preset.Network)}
	s.upstream, s.close = config.Tape.Transport(s.network), sync.OnceValue(s.shutDown)
	if err := s.start(); err != nil {
		_ = s.Close() // Nothing has run.
		return nil, err
	}
	if len(s.proxies.ports) > 0 && !config.Replays {
		s.network.Prepare()
	}
	return s, nil
}

func (s *Session) start() error {
	preset := s.config.Preset
	routing := receiver.Config{Record: s.record, Warn: s.config.Warn}
	if err := s.openRelays(&routing); err != nil {
		return err
	}
	s.receiver = receiver.New(routing)
	s.server = loopback.NewServer(s.receiver)
	s.server.ConnState = s.senders.forget
	listener, err := listen(anyPort, s.server)
	if err != nil {
		return err
	}
	given, err := s.serveRoutes(s.config.Routes)
	if err != nil {
		return err
	}
	found, err := s.serveRoutes(preset.Routes)
	if err != nil {
		return err
	}
	address := "http://" + listener.Addr().String()
	commandLine, added := preset.Apply(address, found)
	s.commandLine, s.env = commandLine, append(childEnv(address, preset.OwnCollector), added...)
	for i, route := range s.config.Routes {
		if route.Variable != "" {
			s.env = append(s.env, route.Variable+"="+given[i])
		}
	}
	if len(preset.Hosts) > 0 {
		if added, err = s.serveGate(preset.Hosts); err != nil {
			return err
		}
		s.env = append(s.env, added...)
	}
	s.markHeirs()
	return nil
}

// RecordTo says where the spans of the measured passes go. Warm-ups need none, so
// they can come before a run folder is touched.
func (s *Session) RecordTo(pipeline *recorder.Pipeline) {
	s.pipeline = pipeline
	pipeline.Traces.RegisterSpanProcessor(proxy.Mark{})
	pipeline.Traces.RegisterSpanProcessor(&s.calls)
}

func (s *Session) record(traces ptrace.Traces, client netip.AddrPort, rejected int64) {
	pass := s.pass.Load()
	if pass == nil {
		return
	}
	s.pipeline.Recorder.NotRecorded(rejected)
	if traces.SpanCount() > 0 {
		s.evidence.spans.Store(true)
		pass.lastExport.Store(clock.Now().UnixNano())
		if caller := s.senders.identify(traces, client); caller != 0 && pass.processes != nil {
			pass.processes.NoteCaller(caller)
		}
		s.pipeline.Recorder.AddTraces(traces)
	}
}

func (s *Session) notForwarded(spans int64) {
	if s.pass.Load() != nil {
		s.pipeline.Recorder.NotForwarded(spans)
	}
}

// passTransport is the proxies' transport. It measures a request as part of the current pass.
type passTransport struct{ session *Session }

func (t passTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	pass := t.session.pass.Load()
	if pass == nil {
		return t.session.upstream.RoundTrip(req)
	}
	t.session.evidence.requests.Store(true)
	return pass.roundTrip(req)
}

// Close finishes the requests that are under way, and sends on what is waiting. A
// second call only returns the same error.
func (s *Session) Close() error { return s.close() }

func (s *Session) shutDown() error {
	s.leave()
	ctx, cancel := context.WithTimeout(context.Background(), recorder.CollectorWait)
	defer cancel()
	if s.server != nil {
		ctx, cancel := context.WithTimeout(ctx, closeWait)
		defer cancel()
		shutDown(ctx, s.server)
	}
	var all sync.WaitGroup
	for _, queue := range s.relays {
		all.Go(func() { queue.Close(ctx) })
	}
	all.Wait()
	s.network.CloseIdleConnections()
	return s.config.Tape.Close()
}
