package modelapi

import (
	"bytes"

	"github.com/stagebar/stagebar/internal/jsonscan"
)

const maxDepth = 500

// framer cuts a body into events. One machine serves server-sent events, JSON
// lines, a JSON array and a single document, since servers mix them: Gemini
// puts a bare JSON error between its events.
type framer struct {
	state   frameState
	sse     bool
	afterCR bool
	line    []byte // the part of a line or document seen so far
	data    []byte // the data lines of the current server-sent event
	json    jsonscan.Scanner
}

type frameState uint8

const (
	between frameState = iota
	inLine
	inDocument
)

const byteOrderMark = "\xef\xbb\xbf"

func (r *Reader) frame(p []byte) {
	f := &r.frames
	for len(p) > 0 && !r.facts.Abandoned {
		var n int
		var ended bool
		switch f.state {
		case between:
			p = p[r.startFrame(p[0]):]
			continue
		case inLine:
			n = lineEnd(p)
			ended = n < len(p)
		case inDocument:
			n, ended = f.json.Scan(p)
		}
		if len(f.line)+len(f.data)+n > r.limit() {
			r.abandon()
			return
		}
		whole := p[:n]
		if !ended || len(f.line) > 0 {
			f.line = append(f.line, whole...)
			whole = f.line
		}
		if p = p[n:]; !ended {
			return
		}
		state := f.state
		f.state, f.line = between, f.line[:0]
		if state == inDocument {
			r.event(whole)
			continue
		}
		f.afterCR, p = p[0] == '\r', p[1:]
		r.field(whole)
	}
}

// lineEnd returns the index of the first LF or CR, or len(p).
func lineEnd(p []byte) int {
	// Windows keep the search linear where only one of the two is ever used.
	const window = 1024
	for from := 0; from < len(p); from += window {
		part := p[from:min(from+window, len(p))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return from + end
		}
	}
	return len(p)
}

// startFrame looks at the first byte after an event or a line, and returns 1 if
// that byte is done with.
func (r *Reader) startFrame(c byte) int {
	f := &r.frames
	restOfCRLF := f.afterCR && c == '\n'
	f.afterCR = c == '\r'
	switch {
	case restOfCRLF:
	case c == '\n' || c == '\r':
		r.dispatch()
	case c == '{':
		f.state = inDocument
		return 0
	case !f.sse && c == '[':
		r.facts.Streamed = r.facts.Streamed || r.expected != ""
	case !f.sse && (c == ' ' || c == '\t' || c == ',' || c == ']' || bytes.IndexByte([]byte(byteOrderMark), c) >= 0):
	case f.sse || c == 'd' || c == 'e' || c == 'i' || c == 'r' || c == ':':
		f.state = inLine
		return 0
	default:
		r.abandon()
	}
	return 1
}

// field reads one line of a server-sent event.
func (r *Reader) field(line []byte) {
	f := &r.frames
	name, value, _ := bytes.Cut(line, []byte(":"))
	switch string(name) {
	case "data":
		if len(f.data) > 0 {
			f.data = append(f.data, '\n')
		}
		f.data = append(f.data, value...)
	case "event", "id", "retry", "":
	default:
		if !f.sse {
			r.abandon()
		}
		return
	}
	f.sse, r.facts.Streamed = true, true
}

func (r *Reader) dispatch() {
	data := bytes.TrimSpace(r.frames.data)
	if r.frames.data = r.frames.data[:0]; len(data) > 0 {
		r.event(data)
	}
}

// flush reads a last event that no blank line followed, and reports whether the
// body stopped inside one.
func (r *Reader) flush() (torn bool) {
	f := &r.frames
	if f.state == inLine {
		f.state = between
		r.field(f.line)
	}
	data := bytes.TrimSpace(f.data)
	torn = f.state == inDocument || bytes.HasPrefix(data, []byte("{")) && !bytes.HasSuffix(data, []byte("}"))
	r.dispatch()
	return torn
}

func tooDeep(data []byte) bool { return len(data) > maxDepth && jsonscan.Depth(data) > maxDepth }
