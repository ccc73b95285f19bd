package framing

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/stagebar/stagebar/internal/instrument/contain"
)

const (
	// maxWindow is the most memory that a zstd stream may ask for. RFC 9659
	// allows HTTP a quarter of this.
	maxWindow = 32 << 20
	// maxExpansion bounds the work that a few compressed bytes can cause, at a
	// Decoder's allowance plus this many times their size.
	maxExpansion = 400
	// maxEncodings is how many encodings may lie on top of each other.
	maxEncodings = 2
)

// IsPlain reports whether a Content-Encoding leaves the bytes as they are.
func IsPlain(encoding string) bool { return encoding == "" || strings.EqualFold(encoding, "identity") }

// Decode returns a reader of what was encoded as a Content-Encoding says.
func Decode(source io.Reader, encoding string) (io.Reader, error) {
	layers := strings.Split(strings.ToLower(encoding), ",")
	if len(layers) > maxEncodings {
		return nil, ErrUnknown
	}
	for _, layer := range slices.Backward(layers) {
		var err error
		switch strings.TrimSpace(layer) {
		case "identity":
		case "gzip", "x-gzip":
			source, err = gzip.NewReader(source)
		case "deflate":
			source, err = newDeflateReader(bufio.NewReader(source))
		case "br":
			source = brotli.NewReader(source)
		case "zstd": // With a concurrency of 1 it starts no goroutine, and needs no Close.
			source, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		default:
			err = ErrUnknown
		}
		if err != nil {
			return nil, err
		}
	}
	return source, nil
}

// newDeflateReader also takes the stream without its zlib header, as some
// servers send it (RFC 9110, 8.4.1.2).
func newDeflateReader(source *bufio.Reader) (io.Reader, error) {
	const method, deflated = 0x0f, 8
	header, err := source.Peek(1)
	if err == nil && header[0]&method != deflated {
		return flate.NewReader(source), nil
	}
	return zlib.NewReader(source)
}

// DecodeAll decodes a whole body, of at most limit bytes once it is decoded.
func DecodeAll(body []byte, encoding string, limit int) ([]byte, error) {
	source, err := Decode(bytes.NewReader(body), encoding)
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if len(plain) > limit {
		return nil, ErrTooLarge
	}
	return plain, err
}

// Decoder decodes a body that is pushed to it. The libraries can only pull, so
// they run in a goroutine that takes turns with Feed: the two never run at once,
// and what receives the plain bytes needs no lock.
type Decoder struct {
	input      chan []byte
	needsInput chan struct{} // it has used all its input; closed when it has stopped
	pending    []byte
	closed     bool
	allowed    int
	err        error
}

// NewDecoder returns a decoder that hands what it decodes to receive, until that
// returns false. It must be closed.
func NewDecoder(encoding string, allowance int, receive func(plain []byte) bool) *Decoder {
	d := &Decoder{input: make(chan []byte), needsInput: make(chan struct{}), allowed: allowance}
	go func() {
		defer close(d.needsInput)
		defer contain.Panic(func() { d.err = ErrUnknown })
		d.err = d.run(encoding, receive)
	}()
	<-d.needsInput
	return d
}

func (d *Decoder) run(encoding string, receive func([]byte) bool) error {
	plain, err := Decode(readerFunc(d.read), encoding)
	buffer := make([]byte, 8<<10)
	for err == nil {
		var n int
		n, err = plain.Read(buffer)
		d.allowed -= n
		if d.allowed < 0 {
			return ErrTooLarge
		}
		if !receive(buffer[:n]) {
			return nil
		}
	}
	if err == io.EOF { //nolint:errorlint // Only EOF itself is a clean end.
		return nil
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// read hands out the bytes of the current Feed, and then waits for the next.
func (d *Decoder) read(p []byte) (int, error) {
	for len(d.pending) == 0 {
		if d.closed {
			return 0, io.EOF
		}
		d.needsInput <- struct{}{}
		d.pending = <-d.input
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

// Feed decodes as much as p allows, and does not keep p.
func (d *Decoder) Feed(p []byte) error {
	d.allowed += maxExpansion * len(p)
	select {
	case d.input <- p:
		<-d.needsInput
	case <-d.needsInput: // It has stopped.
	}
	return d.err
}

// Close decodes what is left, and ends the goroutine.
func (d *Decoder) Close() {
	d.closed = true
	close(d.input)
	<-d.needsInput
}
