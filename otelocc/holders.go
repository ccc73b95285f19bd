package otelocc

import (
	"net"
	"reflect"
	"sync"
	"syscall"

	"github.com/stagebar/stagebar/internal/instrument/clock"
)

// connHolders knows which call has each HTTP/1 connection. net/http gives a connection to the next
// call before the last call's final Read returns. The two would seem to overlap, so the new call
// takes the old one out of flight:
//
//	old call  |-----------|..| its Read returns
//	new call              |----------|
type connHolders struct {
	mu     sync.Mutex
	byConn map[net.Conn]*exchange
}

// holders is one for the process, because transports can share a base.
var holders = connHolders{byConn: map[net.Conn]*exchange{}}

// usableAsKey guards the map, where a dialer's own type of conn could panic.
func usableAsKey(conn net.Conn) bool {
	return conn != nil && (reflect.TypeOf(conn).Kind() == reflect.Pointer || reflect.ValueOf(conn).Comparable())
}

func (h *connHolders) claim(conn net.Conn, x *exchange) bool {
	if !usableAsKey(conn) {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byConn[conn] = x
	return true
}

func (h *connHolders) forget(conn net.Conn, x *exchange) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byConn[conn] == x {
		delete(h.byConn, conn)
	}
}

// evict takes the call that had conn before out of flight.
func (h *connHolders) evict(conn net.Conn) {
	if !usableAsKey(conn) {
		return
	}
	h.mu.Lock()
	last := h.byConn[conn]
	delete(h.byConn, conn)
	h.mu.Unlock()
	if last != nil {
		last.giveBack()
	}
}

// evictClosed takes the calls whose connections have been closed out of flight. When net/http cannot
// use a connection again, it closes it and dials for the next call, also before the last Read returns.
func (h *connHolders) evictClosed() {
	var closed []*exchange
	h.mu.Lock()
	for conn, x := range h.byConn {
		if isClosed(conn) {
			closed = append(closed, x)
			delete(h.byConn, conn)
		}
	}
	h.mu.Unlock()
	for _, x := range closed {
		x.giveBack()
	}
}

// isClosed asks without a system call, and without touching the connection.
func isClosed(conn net.Conn) bool {
	for {
		switch c := conn.(type) {
		case interface{ NetConn() net.Conn }: // TLS
			conn = c.NetConn()
		case syscall.Conn:
			raw, err := c.SyscallConn()
			return err == nil && raw.Control(func(uintptr) {}) != nil
		default:
			return false
		}
	}
}

// giveBack stops the call's clock, because its connection has been closed or given to another call.
func (x *exchange) giveBack() {
	x.locked(func() {
		if x.link.held {
			x.link.released = clock.Now()
			x.call.CountOut()
		}
	})
}
