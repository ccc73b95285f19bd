package tape

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB", maxBody>>20)

// decompress returns the chunks of a body in plain, each at the time of the compressed
// chunk that completed it. A body that was cut short gives what it has.
func decompress(encoding string, chunks []chunk) (plain []chunk, err error) {
	if framing.IsPlain(encoding) || len(chunks) == 0 {
		return chunks, nil
	}
	source := &chunkReader{chunks: chunks}
	in, err := framing.Decode(source, encoding)
	if err != nil && source.exhausted {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("its encoding is %s: %w", encoding, err)
	}
	buffer := make([]byte, 32<<10)
	for size := 0; size <= maxBody; {
		n, err := in.Read(buffer)
		if n > 0 {
			plain, size = append(plain, newChunk(source.at, buffer[:n])), size+n
		}
		if err == io.EOF || err != nil && source.exhausted {
			return plain, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errTooLarge
}

// chunkReader gives at most one chunk to a read, and knows when that chunk came.
type chunkReader struct {
	chunks    []chunk
	current   bytes.Reader
	at        time.Duration
	exhausted bool
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for r.current.Len() == 0 {
		if len(r.chunks) == 0 {
			r.exhausted = true
			return 0, io.EOF
		}
		r.current.Reset(r.chunks[0].data())
		r.at, r.chunks = r.chunks[0].At, r.chunks[1:]
	}
	return r.current.Read(p)
}
