package modelapi

import (
	"compress/gzip"
	"io"
)

// maxExpansion bounds the work that a few compressed bytes can cause, at
// MaxEvent plus this many times their size.
const maxExpansion = 400

// inflater decompresses a body that the agent asked for in gzip by itself.
// gzip can only pull, so it runs in a goroutine that takes turns with feed:
// the two never run at once, and the Reader needs no lock.
type inflater struct {
	input   chan []byte
	hungry  chan struct{} // it has used all its input; closed when it has stopped
	pending []byte
	allowed int
}

func newInflater(r *Reader) *inflater {
	f := &inflater{input: make(chan []byte), hungry: make(chan struct{}), allowed: MaxEvent}
	go func() {
		defer close(f.hungry)
		if err := f.inflate(r); err != nil && f.input != nil {
			r.abandon()
		}
	}()
	<-f.hungry
	return f
}

func (f *inflater) inflate(r *Reader) error {
	plain, err := gzip.NewReader(f)
	buffer := make([]byte, 8<<10)
	for err == nil && !r.facts.Abandoned {
		var n int
		n, err = plain.Read(buffer)
		if f.allowed -= n; f.allowed < 0 {
			return io.ErrShortBuffer
		}
		r.frame(buffer[:n])
	}
	return err
}

// Read hands gzip the bytes of the current feed, and then waits for the next.
func (f *inflater) Read(p []byte) (int, error) {
	for len(f.pending) == 0 {
		if f.input == nil {
			return 0, io.EOF
		}
		f.hungry <- struct{}{}
		var more bool
		if f.pending, more = <-f.input; !more {
			f.input = nil
		}
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

func (f *inflater) feed(p []byte) {
	f.allowed += maxExpansion * len(p)
	f.input <- p
	<-f.hungry
}

func (f *inflater) stop() {
	close(f.input)
	<-f.hungry
}
