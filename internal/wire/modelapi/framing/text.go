package framing

import (
	"bytes"
	"errors"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// After an error a framer is of no more use.
var (
	ErrTooLarge = errors.New("an event is over the limit")
	ErrUnknown  = errors.New("the bytes are not in a known framing")
)

// Text cuts a body into events. One machine serves server-sent events, JSON
// lines, a JSON array and a single document, since servers mix them: Gemini
// puts a bare JSON error between its events.
type Text struct {
	Lines bool // set by the caller: each document is one line, so its end is quick to find
	SSE   bool // a line of a server-sent event has passed
	Array bool // an array has opened around the documents

	state   textState
	afterCR bool
	line    []byte // the part of a line or document seen so far
	data    []byte // the data lines of the current server-sent event
	json    jsonscan.Scanner
}

type textState uint8

const (
	between textState = iota
	inLine
	inDocument
)

const byteOrderMark = "\xef\xbb\xbf"

// Next reads p up to the end of an event of at most limit bytes. The event is
// empty if p ended first, and is valid until the next call.
func (f *Text) Next(p []byte, limit int) (event, rest []byte, err error) {
	if f.SSE && f.isBetweenEvents() {
		event, rest = usualEvent(p)
		if len(event) > 0 && len(p)-len(rest) <= limit {
			f.afterCR = false
			return event, rest, nil
		}
		event = nil
	}
	for len(p) > 0 && len(event) == 0 && err == nil {
		switch f.state {
		case between:
			event, p, err = f.start(p)
		case inLine:
			p, err = f.readLine(p, limit)
		case inDocument:
			n, ended := f.documentEnd(p)
			event, err = f.gather(p[:n], ended, limit)
			p = p[n:]
		}
	}
	return event, p, err
}

// isBetweenEvents reports whether no part of an event is held.
func (f *Text) isBetweenEvents() bool { return f.state == between && len(f.data) == 0 }

// usualEvent returns the data of a server-sent event in the form that nearly all
// have, if p begins with a whole one: perhaps a name, a line of data and a blank line.
func usualEvent(p []byte) (data, rest []byte) {
	if bytes.HasPrefix(p, []byte("event:")) {
		p = pastLineEnd(p[lineEnd(p):])
	}
	if !bytes.HasPrefix(p, []byte("data:")) {
		return nil, nil
	}
	end := lineEnd(p)
	blank := pastLineEnd(p[end:])
	rest = pastLineEnd(blank)
	if rest == nil {
		return nil, nil
	}
	return bytes.TrimSpace(p[len("data:"):end]), rest
}

// pastLineEnd returns what follows the LF or CRLF that p begins with, or else nil.
func pastLineEnd(p []byte) []byte {
	switch {
	case len(p) > 0 && p[0] == '\n':
		return p[1:]
	case len(p) > 1 && p[0] == '\r' && p[1] == '\n':
		return p[2:]
	}
	return nil
}

// start looks at the first byte after a line or a document.
func (f *Text) start(p []byte) (event, rest []byte, err error) {
	c := p[0]
	restOfCRLF := f.afterCR && c == '\n'
	f.afterCR = c == '\r'
	switch {
	case restOfCRLF:
	case c == '\n' || c == '\r':
		event = f.takeData()
	case c == '{':
		f.state = inDocument
		return nil, p, nil
	case f.SSE || c == 'd' || c == 'e' || c == 'i' || c == 'r' || c == ':': // data, event, id, retry or a comment
		f.state = inLine
		return nil, p, nil
	case c == '[':
		f.Array = true
	case bytes.IndexByte([]byte(" \t,]"+byteOrderMark), c) < 0:
		err = ErrUnknown
	}
	return event, p[1:], err
}

func (f *Text) documentEnd(p []byte) (n int, ended bool) {
	if !f.Lines {
		return f.json.Scan(p)
	}
	n = lineEnd(p)
	return n, n < len(p)
}

func (f *Text) readLine(p []byte, limit int) (rest []byte, err error) {
	n := lineEnd(p)
	ended := n < len(p)
	line, err := f.gather(p[:n], ended, limit)
	if err != nil || !ended {
		return nil, err
	}
	f.afterCR = p[n] == '\r'
	return p[n+1:], f.field(line)
}

// gather adds a piece to the current line or document, and returns that once it
// has ended. One that comes in a single piece is not copied.
func (f *Text) gather(piece []byte, ended bool, limit int) ([]byte, error) {
	if len(f.line)+len(f.data)+len(piece) > limit {
		return nil, ErrTooLarge
	}
	if !ended || len(f.line) > 0 {
		f.line = append(f.line, piece...)
		piece = f.line
	}
	if !ended {
		return nil, nil
	}
	f.state, f.line = between, f.line[:0]
	return piece, nil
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

// field reads one line of a server-sent event.
func (f *Text) field(line []byte) error {
	name, value, _ := bytes.Cut(line, []byte(":"))
	switch string(name) {
	case "data":
		if len(f.data) > 0 {
			f.data = append(f.data, '\n')
		}
		f.data = append(f.data, value...)
	case "event", "id", "retry", "":
	default:
		if !f.SSE {
			return ErrUnknown
		}
	}
	f.SSE = true
	return nil
}

func (f *Text) takeData() []byte {
	data := bytes.TrimSpace(f.data)
	f.data = f.data[:0]
	return data
}

// End returns a last event that no blank line followed, and reports whether the
// body stopped inside an event.
func (f *Text) End() (event []byte, torn bool, err error) {
	switch {
	case f.state == inLine:
		err = f.field(f.line)
	case f.state == inDocument && f.Lines:
		_, whole := f.json.Scan(f.line)
		return f.line, !whole, nil
	}
	event = f.takeData()
	torn = f.state == inDocument || bytes.HasPrefix(event, []byte("{")) && !bytes.HasSuffix(event, []byte("}"))
	return event, torn, err
}
