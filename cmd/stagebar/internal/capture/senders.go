package capture

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// senders tells the agent's spans from those of a program that it runs. Two programs in one
// language often have the very same resource, so only the connection shows which one sent.
type senders struct {
	mu       sync.Mutex
	lineages map[netip.AddrPort][]int // by the client's end of the connection
	seen     map[int]bool             // the processes that have sent spans
	callers  map[int]bool             // those of them whose spans have had a model call
}

// identify puts the sender's process id on its resources, if a process above it has sent spans
// too. The analysis then judges its spans apart from the agent's. It returns that id the first time
// that the spans show the sender to call a model, and otherwise 0.
func (s *senders) identify(traces ptrace.Traces, client netip.AddrPort) (caller int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.lineages, s.seen, s.callers = map[netip.AddrPort][]int{}, map[int]bool{}, map[int]bool{}
	}
	lineage, known := s.lineages[client]
	if !known {
		lineage = processes.Lineage(client)
		s.lineages[client] = lineage
	}
	if len(lineage) == 0 {
		return 0
	}
	above, sender := lineage[:len(lineage)-1], lineage[len(lineage)-1]
	s.seen[sender] = true
	isModelCall := func(s span.Span) bool { return s.Kind == work.ModelCall }
	if !s.callers[sender] && slices.ContainsFunc(dialect.Read(traces).Spans, isModelCall) {
		s.callers[sender], caller = true, sender
	}
	if !slices.ContainsFunc(above, func(pid int) bool { return s.seen[pid] }) {
		return caller
	}
	for _, spans := range traces.ResourceSpans().All() {
		attrs := spans.Resource().Attributes()
		if _, isSet := attrs.Get(string(semconv.ProcessPIDKey)); !isSet {
			attrs.PutInt(string(semconv.ProcessPIDKey), int64(sender))
		}
	}
	return caller
}

// forget drops what is known of a connection that has closed, since its port will be used again.
func (s *senders) forget(conn net.Conn, state http.ConnState) {
	if client, err := netip.ParseAddrPort(conn.RemoteAddr().String()); err == nil && state == http.StateClosed {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.lineages, client)
	}
}
