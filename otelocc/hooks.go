package otelocc

import (
	"net/http/httptrace"
	"time"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// hooks returns the hooks that move the call through its phases. They can repeat,
// run at once and fire after the end.
func (x *exchange) hooks() *httptrace.ClientTrace {
	x.trace = httptrace.ClientTrace{
		GetConn:           func(string) { x.locked(x.queueing) },
		DNSStart:          func(httptrace.DNSStartInfo) { x.dialing(work.DNS) },
		ConnectStart:      func(_, _ string) { x.dialing(work.Connect) },
		TLSHandshakeStart: func() { x.dialing(work.TLS) },
		GotConn:           x.gotConn,
		WroteHeaderField:  x.wroteHeader,
		WroteRequest:      func(httptrace.WroteRequestInfo) { x.locked(x.wroteRequest) },
	}
	return &x.trace
}

// sending notes that the base is about to get the request. One that has never
// fired a hook may not tell us when it sends.
func (x *exchange) sending() {
	x.locked(func() {
		x.link.asked = clock.Now()
		if !x.transport.hasHooks.Load() {
			x.call.Presume(x.link.asked)
		}
	})
}

func (x *exchange) queueing() {
	x.link.hooked = true
	x.transport.hasHooks.Store(true)
	x.call.Retract()
}

func (x *exchange) dialing(phase work.Phase) {
	if phase != work.TLS { // A handshake follows a connect, which has done this.
		holders.evictClosed()
	}
	x.locked(func() {
		if phase > x.call.Phase() {
			x.call.Enter(phase, clock.Now())
			x.call.CountIn()
		}
	})
}

func (x *exchange) gotConn(info httptrace.GotConnInfo) {
	holders.evict(info.Conn)
	x.locked(func() {
		if x.link.held { // The base is making another request for this call.
			holders.forget(x.link.conn, x)
		}
		x.link = link{asked: x.link.asked, hooked: true, conn: info.Conn}
		phase := x.call.Phase()
		if phase < work.Send {
			x.call.Note(names.ReusedKey.Bool(info.Reused))
		}
		switch {
		case phase >= work.Send:
		case phase == work.Queue && info.Reused && !info.WasIdle:
			// On a busy HTTP/2 connection it may still wait for a stream. Its first header will tell.
			x.link.asked = clock.Now()
			return
		case !info.Reused:
			if phase == work.Queue { // A dialer that fires no hooks made it.
				x.call.Enter(work.Connect, x.link.asked)
			}
			x.call.Event(names.EventConnected, clock.Now())
		}
		x.startSending()
	})
}

func (x *exchange) startSending() {
	x.call.Enter(work.Send, clock.Now())
	x.call.CountIn()
}

// wroteHeader sees the first header of HTTP/1, and that of HTTP/2.
func (x *exchange) wroteHeader(name string, _ []string) {
	if name == "Host" || name == ":authority" {
		x.locked(func() {
			if x.call.Phase() == work.Queue {
				x.startSending()
			}
			x.link.held = name == "Host" && holders.claim(x.link.conn, x)
		})
	}
}

func (x *exchange) wroteRequest() {
	if x.call.Phase() == work.Queue && !x.link.hooked { // A base that has no connections, such as a replay.
		x.call.Enter(work.Send, x.link.asked)
	}
	x.call.Enter(work.FirstByte, x.now())
}

// gotHeaders stamps the first byte. httptrace's hook for that fires on a 103 too.
func (x *exchange) gotHeaders() {
	x.locked(func() {
		// A body still needs its connection. One that was given back belonged to an earlier
		// request of this call, as when the base retries.
		if !hasNoBody(x.request, x.response) {
			x.link.released = time.Time{}
		}
		if x.link.released.IsZero() {
			x.call.CountIn()
		}
		if x.call.Phase() == work.Queue {
			x.call.Enter(work.FirstByte, x.link.asked)
		}
		x.call.Answer(x.now())
	})
}
