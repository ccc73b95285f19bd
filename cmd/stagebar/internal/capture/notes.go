package capture

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	noSpansNote = "No spans arrived from the command. Its telemetry may be off or sampled out, it may have its own " +
		"endpoint, or it may exit before it flushes. "
	tryProxyNote  = "Turn its OTLP export on, or measure its model calls with --proxy auto."
	idleProxyNote = "No request came through the proxy. The command may have made no call, or have reached its " +
		"model in another way."
	tryGateNote   = " If that is by HTTPS, --proxy https://HOST needs no base URL changed."
	unflushedNote = "The command may have exited before it sent its last spans, so the end of its work may be missing. " +
		"--proxy auto times model calls without them."
	unflushedBesideProxyNote = "The command may have exited before it sent its last spans. " +
		"The proxy saw its model calls all the same."
)

// evidence is what the passes showed of how well the command could be seen.
type evidence struct {
	spans, requests atomic.Bool // some came to the receiver, and to a proxy
	unflushed       bool
	searched        bool   // git or a search took a while
	blind           string // why processes were not seen
}

// Notes returns what the reader of the report should know of how the run was taken.
func (s *Session) Notes() (notes []string) {
	spans, requests := s.evidence.spans.Load(), s.evidence.requests.Load()
	idle := idleProxyNote
	if s.proxies.gate == nil && !s.config.Child.isAbsent() {
		idle += tryGateNote
	}
	switch hasProxy := len(s.proxies.ports) > 0; {
	case !spans && !hasProxy:
		notes = append(notes, noSpansNote+tryProxyNote)
	case !spans && !requests && !s.config.Child.isAbsent():
		notes = append(notes, noSpansNote+idle)
	case hasProxy && !requests:
		notes = append(notes, idle)
	}
	if s.proxies.gate != nil {
		notes = append(notes, s.proxies.gate.Reader.Unread()...)
	}
	if err := otlpenv.CheckRedirect(); err != nil && !spans {
		notes = append(notes, fmt.Sprintf("The command was not told where to send its spans: %v.", err))
	}
	if s.evidence.unflushed && requests {
		notes = append(notes, unflushedBesideProxyNote)
	} else if s.evidence.unflushed {
		notes = append(notes, unflushedNote)
	}
	if refused := s.receiver.Refused(); refused > 0 {
		notes = append(notes, fmt.Sprintf(
			"The receiver refused %s whole. Any spans there are missing, and are not counted as lost.",
			words.Count(refused, "request")))
	}
	if s.evidence.blind != "" {
		notes = append(notes, s.evidence.blind)
	}
	return notes
}

// mayBeUnflushed looks for signs that the command exited with spans still in its batcher.
// endsQuietly says that a silence before its exit is no such sign.
func (p *pass) mayBeUnflushed(spans []*span.Span, endsQuietly bool) bool {
	lastExport := p.lastExport.Load()
	if lastExport == 0 {
		return false
	}
	rootID := p.root.SpanID()
	arrived := map[uint64]bool{0: true, binary.BigEndian.Uint64(rootID[:]): true}
	var last *span.Span // of the command's own
	var lastOwnCallEnd, lastProxiedCallStart int64
	for _, s := range spans {
		arrived[s.ID] = true
		isOwn := !s.Has(span.Proxied | span.Inferred)
		if isOwn && (last == nil || s.End >= last.End) {
			last = s
		}
		if s.Kind == work.ModelCall && isOwn {
			lastOwnCallEnd = max(lastOwnCallEnd, s.End)
		} else if s.Kind == work.ModelCall {
			lastProxiedCallStart = max(lastProxiedCallStart, s.Start)
		}
	}
	switch {
	case lastOwnCallEnd > 0 && lastProxiedCallStart > 0:
		// Once its last call has come, only the spans around all its work can be missing.
		return lastProxiedCallStart > lastOwnCallEnd
	case slices.ContainsFunc(spans, func(s *span.Span) bool { return !arrived[s.Parent] }):
		return true // A parent ends after its children, so it is the first to be lost.
	default:
		// Spans with no parent of their own just stop: after a call, and with no flush at the exit.
		silence := time.Duration(p.end.UnixNano() - lastExport)
		return last != nil && last.Kind != work.NoCall && silence > batchDelay && !endsQuietly
	}
}
