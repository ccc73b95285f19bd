package otelocc

import (
	"net"
	"reflect"
	"sync"

	"github.com/stagebar/stagebar/internal/clock"
)

// connHolders knows which call has each HTTP/1 connection. net/http hands a
// connection on before the last call's Read returns, so the two calls would seem
// to overlap unless the new one lands the old.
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

// evict lands the call that had conn before, if it is still in flight.
func (h *connHolders) evict(conn net.Conn) {
	if !usableAsKey(conn) {
		return
	}
	h.mu.Lock()
	last := h.byConn[conn]
	delete(h.byConn, conn)
	h.mu.Unlock()
	if last != nil {
		last.locked(func() {
			if last.link.held {
				last.link.released = clock.Now()
				last.call.Land()
			}
		})
	}
}
