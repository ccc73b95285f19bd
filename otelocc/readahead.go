package otelocc

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// maxAhead is the most of one reply that is held for a caller who has stopped reading.
const maxAhead = 256 << 20

var errTooFarAhead = fmt.Errorf(
	"otelocc: over %d MiB of the reply lay unread, while another request waited for its slot", maxAhead>>20)

// pausableBody is a reply that holds a limiter's slot. If its caller stops reading while
// another request waits, the rest is read into memory. The server is then done with it, so
// that request can go without passing the cap.
type pausableBody struct {
	body  io.ReadCloser
	claim *claim
	// reader is a lock on body. The caller holds it during each Read, and readAhead takes it for good.
	reader chan struct{}
	ahead  chan struct{} // closed when readAhead has it
	begin  sync.Once

	mu      sync.Mutex
	changed sync.Cond
	rest    bytes.Buffer
	err     error // what follows rest
}

func newPausableBody(body io.ReadCloser, c *claim) *pausableBody {
	b := &pausableBody{body: body, claim: c, reader: make(chan struct{}, 1), ahead: make(chan struct{})}
	b.changed.L = &b.mu
	return b
}

func (b *pausableBody) Read(p []byte) (n int, err error) {
	b.claim.step()
	defer b.claim.step()
	select {
	case b.reader <- struct{}{}:
		n, err = b.body.Read(p)
		<-b.reader
	case <-b.ahead:
		n, err = b.readRest(p)
	}
	if err != nil {
		b.claim.release()
	}
	return n, err
}

func (b *pausableBody) readRest(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.rest.Len() == 0 && b.err == nil && len(p) > 0 {
		b.changed.Wait()
	}
	if b.rest.Len() == 0 {
		return 0, b.err
	}
	return b.rest.Read(p)
}

// readAhead starts to read the rest of the reply, unless it has.
func (b *pausableBody) readAhead() {
	b.begin.Do(func() {
		go func() {
			b.reader <- struct{}{}
			b.claim.isAhead.Store(true)
			close(b.ahead)
			piece := make([]byte, 32<<10)
			for more := true; more; {
				n, err := b.body.Read(piece)
				more = b.keep(piece[:n], err)
			}
			_ = b.body.Close() // The caller gets the error of the Read.
		}()
	})
}

// keep reports whether to read on.
func (b *pausableBody) keep(data []byte, err error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.changed.Broadcast()
	if b.err != nil {
		return false
	}
	b.rest.Write(data)
	if b.err = err; err == nil && b.rest.Len() > maxAhead {
		b.err = errTooFarAhead
	}
	return b.err == nil
}

func (b *pausableBody) Close() error {
	b.mu.Lock()
	b.rest, b.err = bytes.Buffer{}, http.ErrBodyReadAfterClose
	b.changed.Broadcast()
	b.mu.Unlock()
	defer b.claim.release()
	return b.body.Close()
}
