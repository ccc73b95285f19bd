package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// jobSize is how many bytes are read, and then decoded by one goroutine, at a time.
const jobSize = 256 << 10

// document is one top-level JSON object.
type document struct {
	data []byte
	line int // where it starts
}

// job is documents that lie in one buffer.
type job struct {
	documents []document
	buffer    *[]byte
}

// buffers spares the garbage collector a second copy of the whole input.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// release lets the buffer be read into again.
func (j job) release() { buffers.Put(j.buffer) }

// splitter cuts a stream into objects. They may be on lines, in an array, or
// just one after another.
type splitter struct {
	in      io.Reader
	read    int
	json    jsonscan.Scanner
	line    int
	arrays  int    // open around the objects
	current []byte // the object so far, at the start of a buffer
}

// next reads on, and returns the objects that have ended, if any. There can be
// some beside an error.
func (sp *splitter) next() (job, error) {
	seen := len(sp.current)
	buffer := slices.Grow(sp.current, jobSize)[:seen+jobSize]
	filled, readErr := seen, error(nil)
	for n := 0; filled < len(buffer) && readErr == nil; filled += n {
		n, readErr = sp.in.Read(buffer[filled:])
	}
	sp.read += filled - seen

	documents, rest, err := sp.split(buffer[:filled], seen)
	switch {
	case len(documents) > 0:
		sp.current = *buffers.Get().(*[]byte)
		sp.current = append(sp.current[:0], rest...)
	case len(rest) < filled:
		sp.current = buffer[:copy(buffer, rest)]
	default: // A long document stays where it is.
		sp.current = rest
	}
	return job{documents, &buffer}, cmp.Or(err, readFailure(readErr, sp.read))
}

// split returns the objects that end in p, and the start of the next. p begins
// with the seen bytes of an object that has not ended.
func (sp *splitter) split(p []byte, seen int) (documents []document, rest []byte, err error) {
	for seen < len(p) {
		if seen == 0 && p[0] != '{' {
			if err := sp.between(p); err != nil {
				return documents, nil, err
			}
			p = p[1:]
			continue
		}
		n, ended := sp.json.Scan(p[seen:])
		seen += n
		if seen > MaxDocument {
			return documents, nil, fmt.Errorf("line %d: %w", sp.line, errTooLarge)
		}
		if sp.json.MaxDepth > MaxDepth {
			return documents, nil, sp.tooDeep()
		}
		if ended {
			documents = append(documents, document{p[:seen:seen], sp.line})
			sp.line += bytes.Count(p[:seen], []byte("\n"))
			p, seen = p[seen:], 0
		}
	}
	return documents, p, nil
}

func (sp *splitter) tooDeep() error { return fmt.Errorf("line %d: %w", sp.line, errTooDeep) }

// checkEnd reports whether the input has ended inside an object or an array.
func (sp *splitter) checkEnd() error {
	switch {
	case len(sp.current) > 0:
		return CutOffError{sp.line, len(sp.current), !bytes.Contains(bytes.TrimSpace(sp.current), []byte("\n"))}
	case sp.arrays > 0:
		return fmt.Errorf("line %d: the JSON array is cut off before its closing bracket", sp.line)
	}
	return nil
}

// between takes one byte outside any object. 0x1a is the mark with which some
// Windows tools end a file.
func (sp *splitter) between(p []byte) error {
	switch c := p[0]; {
	case c == '\n':
		sp.line++
	case c == '[':
		sp.arrays++
		if sp.arrays > MaxDepth {
			return sp.tooDeep()
		}
	case c == ']' && sp.arrays > 0:
		sp.arrays--
	case c != ' ' && c != '\t' && c != '\r' && c != ',' && c != 0x1a:
		line, _, _ := bytes.Cut(p, []byte("\n"))
		return fmt.Errorf("line %d: expected a JSON object, but found %.30q", sp.line, line)
	}
	return nil
}
