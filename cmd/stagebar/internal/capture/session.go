package capture

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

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

// What is still open this long after the last pass belongs to a process that outlived the command.
const closeWait = time.Second

// Config says what a session runs, and how it is measured.
type Config struct {
	Child  *Child
	Preset *presets.Preset
	// Routes are the proxies that the user has named. The preset may have more.
	Routes []proxy.Route
	// AutoProxy says that the preset was asked to find some.
	AutoProxy bool
	// Tape records or replays what passes the proxies. The session closes it.
	Tape       tape.Mode
	Collectors Collectors
	// Processes says whether to follow the programs that the command starts.
	Processes bool
	// Traits tell an agent's hooks and its own programs among those.
	Traits processes.Traits
	// Prompts says whether the proxies weigh each prompt.
	Prompts bool
	Warn    func(string)
}

// Session is the servers around a command, through all of its passes.
type Session struct {
	config      Config
	commandLine []string
	env         []string

	receiver *receiver.Receiver
	relays   []*relay.Queue
	servers  []*http.Server
	network  *http.Transport
	upstream http.RoundTripper // the network, or the tape in front of it
	close    func() error

	pipeline *recorder.Pipeline
	pass     atomic.Pointer[pass] // the latest, or nil while warming up
	evidence evidence
	senders  senders
}

// Open starts the receiver and the proxies on loopback. The session must be closed.
func Open(config Config) (*Session, error) {
	s := &Session{config: config, network: proxy.NewTransport(config.Preset.Network)}
	s.upstream, s.close = config.Tape.Transport(s.network), sync.OnceValue(s.shutDown)
	if err := s.start(); err != nil {
		_ = s.Close() // Nothing has run.
		return nil, err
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
	address, err := s.serve(s.receiver)
	if err != nil {
		return err
	}
	given, err := s.serveProxies(s.config.Routes)
	if err != nil {
		return err
	}
	found, err := s.serveProxies(preset.Routes)
	if err != nil {
		return err
	}

	commandLine, added := preset.Apply("http://"+address, found)
	s.commandLine, s.env = commandLine, childEnv("http://"+address, preset.OwnCollector)
	s.env = append(s.env, added...)
	for i, route := range s.config.Routes {
		s.env = append(s.env, route.Variable+"="+given[i])
	}
	return nil
}

// serveProxies returns the URL by which the command is to reach each route.
func (s *Session) serveProxies(routes []proxy.Route) (urls []string, err error) {
	for _, route := range routes {
		address, err := s.serve(proxy.Handler(route.Upstream, route.Following(passTransport{s})))
		if err != nil {
			return nil, err
		}
		urls = append(urls, route.Value(address))
	}
	return urls, nil
}

func (s *Session) serve(handler http.Handler) (address string, err error) {
	listener, err := net.Listen("tcp", loopback.Address+":0")
	if err != nil {
		return "", err
	}
	// The server's log would go to the terminal, which is the command's.
	server := &http.Server{Handler: guard(handler), Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	server.ConnState = s.senders.forget
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }() // It returns when the session closes.
	return listener.Addr().String(), nil
}

// RecordTo says where the spans of the measured passes go. Warm-ups need none, so
// they can come before a run folder is touched.
func (s *Session) RecordTo(pipeline *recorder.Pipeline) {
	s.pipeline = pipeline
	pipeline.Traces.RegisterSpanProcessor(proxy.Mark{})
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
		s.senders.identify(traces, client)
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
	ctx, cancel := context.WithTimeout(context.Background(), recorder.CollectorWait)
	defer cancel()
	var all sync.WaitGroup
	for _, server := range s.servers {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, closeWait)
			defer cancel()
			_ = server.Shutdown(ctx) // Close ends the rest.
			_ = server.Close()
		})
	}
	all.Wait()
	for _, queue := range s.relays {
		all.Go(func() { queue.Close(ctx) })
	}
	all.Wait()
	s.network.CloseIdleConnections()
	return s.config.Tape.Close()
}
