package otelocc

import (
	"net/http/httptrace"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/clock"
	"github.com/stagebar/stagebar/internal/names"
)

func phaseLength(phase names.Phase, length time.Duration) attribute.KeyValue {
	return phase.Key().Float64(float64(length) / float64(time.Millisecond))
}

// hooks returns the hooks that move the call through its phases. They can repeat,
// run at once and fire after the end, so phases only ever move forward.
func (x *exchange) hooks() *httptrace.ClientTrace {
	x.trace = httptrace.ClientTrace{
		GetConn:           func(string) { x.locked(x.queueing) },
		DNSStart:          func(httptrace.DNSStartInfo) { x.dialing(names.DNS) },
		ConnectStart:      func(_, _ string) { x.dialing(names.Connect) },
		TLSHandshakeStart: func() { x.dialing(names.TLS) },
		GotConn:           x.gotConn,
		WroteHeaderField:  x.wroteHeader,
		WroteRequest:      func(httptrace.WroteRequestInfo) { x.locked(x.wroteRequest) },
	}
	return &x.trace
}

func (x *exchange) locked(step func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.ended {
		step()
		x.setAttributes()
	}
}

// setAttributes records what is known as the call goes, so that one which hangs
// shows how far it got.
func (x *exchange) setAttributes() {
	if len(x.attrs) > 0 {
		x.span.SetAttributes(x.attrs...)
		x.attrs = x.attrs[:0]
	}
}

func (x *exchange) note(attrs ...attribute.KeyValue) {
	if x.attrs == nil {
		x.attrs = x.attrSpace[:0]
	}
	x.attrs = append(x.attrs, attrs...)
}

// enter ends the current phase and begins a later one.
func (x *exchange) enter(phase names.Phase, at time.Time) {
	if phase <= x.phase {
		return
	}
	if at.Before(x.phaseStart) {
		at = x.phaseStart
	}
	x.note(phaseLength(x.phase, at.Sub(x.phaseStart)))
	x.phase, x.phaseStart = phase, at
}

func (x *exchange) event(name string, at time.Time) {
	if x.span.IsRecording() {
		x.span.AddEvent(name, trace.WithTimestamp(at))
	}
}

// sending notes that the base is about to get the request.
func (x *exchange) sending() {
	x.locked(func() {
		x.asked = clock.Now()
		if !x.transport.hasHooks.Load() {
			x.flight = presumed
			x.note(phaseLength(names.Queue, x.asked.Sub(x.start)), names.InFlightKey.Int64(x.meters.Wire.Presume(x.ctx)))
		}
	})
}

func (x *exchange) queueing() {
	x.hooked = true
	x.transport.hasHooks.Store(true)
	if x.flight == presumed {
		x.flight = grounded
		x.meters.Wire.Retract(x.ctx)
	}
}

func (x *exchange) dialing(phase names.Phase) {
	x.locked(func() {
		if phase > x.phase {
			x.enter(phase, clock.Now())
			x.takeOff()
		}
	})
}

func (x *exchange) gotConn(info httptrace.GotConnInfo) {
	holders.evict(info.Conn)
	x.locked(func() {
		x.hooked, x.released = true, time.Time{}
		if x.holdsConn { // The base is making another request for this call.
			x.holdsConn = false
			holders.forget(x.conn, x)
		}
		x.conn = info.Conn
		if x.phase < names.Send {
			x.note(names.ReusedKey.Bool(info.Reused))
		}
		switch {
		case x.phase >= names.Send:
		case x.phase == names.Queue && info.Reused && !info.WasIdle:
			// On a busy HTTP/2 connection it may still wait for a stream. Its first header will tell.
			x.asked = clock.Now()
			return
		case !info.Reused:
			if x.phase == names.Queue { // A dialer that fires no hooks made it.
				x.enter(names.Connect, x.asked)
			}
			x.event(names.EventConnected, clock.Now())
		}
		x.startSending()
	})
}

func (x *exchange) startSending() {
	x.enter(names.Send, clock.Now())
	x.takeOff()
}

// wroteHeader sees the first header of HTTP/1, and that of HTTP/2.
func (x *exchange) wroteHeader(name string, _ []string) {
	if name == "Host" || name == ":authority" {
		x.locked(func() {
			if x.phase == names.Queue {
				x.startSending()
			}
			x.holdsConn = name == "Host" && holders.claim(x.conn, x)
		})
	}
}

func (x *exchange) wroteRequest() { x.enter(names.FirstByte, x.now()) }

// gotHeaders stamps the first byte. httptrace's hook for that fires on a 103 too.
func (x *exchange) gotHeaders() {
	x.bodyless = hasNoBody(x.request, x.response)
	x.locked(func() {
		x.answered = true
		if !x.bodyless { // A release before now was that of an earlier request by the base.
			x.released = time.Time{}
		}
		if x.released.IsZero() {
			x.takeOff()
		}
		now := x.now()
		if x.phase == names.Queue {
			x.enter(names.FirstByte, x.asked)
		}
		x.enter(names.FirstByte, now)
		x.enter(names.FirstToken, now)
		x.event(names.EventFirstByte, now)
	})
}

// closePhases gives the last stretch to its phase. The wait for a first byte that
// never came belongs to none.
func (x *exchange) closePhases(end time.Time) {
	switch {
	case x.phase == names.Queue && !x.hooked && !x.asked.IsZero():
		x.enter(names.FirstByte, x.asked)
	case x.phase == names.FirstByte:
	case x.phase == names.FirstToken:
		x.phase = names.Stream
		fallthrough
	default:
		x.enter(names.Unphased, end)
	}
}
