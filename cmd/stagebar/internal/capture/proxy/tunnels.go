package proxy

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// Tunnels are pairs of connections whose bytes are passed on unread. The zero value has none.
type Tunnels struct {
	mu   sync.Mutex
	open map[*tunnel]bool
}

type tunnel struct {
	ends    [2]net.Conn
	stopped chan struct{}
	paused  bool // it stopped for [Tunnels.Pause], and its ends are still open
}

// Join passes bytes both ways, until both ends have finished.
func (all *Tunnels) Join(a, b net.Conn) { all.join(a, b, func(int64) {}) }

// join tells sent how many bytes went from a to b, once no more will.
func (all *Tunnels) join(a, b net.Conn, sent func(int64)) {
	t := &tunnel{ends: [2]net.Conn{a, b}, stopped: make(chan struct{})}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil {
		all.open = map[*tunnel]bool{}
	}
	all.open[t] = true
	go func() {
		defer close(t.stopped)
		back := make(chan bool)
		go func() {
			_, paused := pump(a, b)
			back <- paused
		}()
		n, pausedThere := pump(b, a)
		sent(n)
		if t.paused = <-back || pausedThere; !t.paused {
			_, _ = a.Close(), b.Close()
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, t)
	}()
}

// pump copies one way. It has written all that it has read, even if it is paused.
func pump(to, from net.Conn) (n int64, paused bool) {
	n, err := io.Copy(to, from)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, true
	}
	if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
		_, _ = to.Close(), from.Close()
	}
	return n, false
}

// Len returns how many are open.
func (all *Tunnels) Len() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.open)
}

// pauseWait is how long a tunnel may take to write what it has read.
const pauseWait = time.Second

// Pause stops the tunnels, and returns their ends, so that another process can go on with them.
func (all *Tunnels) Pause() (pairs [][2]net.Conn) {
	all.mu.Lock()
	open := slices.Collect(maps.Keys(all.open))
	all.mu.Unlock()
	for _, t := range open {
		for _, end := range t.ends {
			_ = end.SetReadDeadline(time.Now()) // It fails for one that has just closed.
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), pauseWait)
	defer cancel()
	for _, t := range open {
		select {
		case <-t.stopped:
		case <-ctx.Done():
		}
	}
	for _, t := range open {
		select {
		case <-t.stopped:
			if t.paused {
				pairs = append(pairs, t.ends)
			}
		default:
		}
	}
	return pairs
}
