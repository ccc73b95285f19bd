package agentlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"time"
	"unique"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/internal/model/maybe"
)

const (
	// keptText is how much of each string is kept: enough for an id or a name.
	// Nearly all of a log's bytes are in longer ones, so a line with a 50 MB
	// picture in it takes no more memory than any other.
	keptText = 200
	// maxLine is the limit on what is left of a line.
	maxLine = 16 << 20
)

// overLimit stands for a line that is too long or too deep. It is not valid JSON.
const overLimit = "over the limit"

// lineReader reads lines of JSON with their long strings cut short.
type lineReader struct {
	in   *bufio.Reader
	line []byte

	depth    int
	refused  bool
	inString bool
	escaped  bool
	full     bool // the string has been cut
	opened   int  // where in line the string began
}

// next returns the next line. Beside an error, it returns what there was of one.
func (r *lineReader) next() (string, error) {
	*r = lineReader{in: r.in, line: r.line[:0]}
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var piece []byte
		piece, err = r.in.ReadSlice('\n')
		if !r.refused {
			r.add(piece)
		}
		r.refused = r.refused || len(r.line) > maxLine
	}
	if r.refused {
		return overLimit, err
	}
	return string(r.line), err
}

func (r *lineReader) add(piece []byte) {
	for _, c := range piece {
		switch {
		case !r.inString:
			r.outsideString(c)
		case r.escaped:
			r.escaped = false
		case c == '\\':
			r.escaped = true
		case c == '"':
			r.inString, r.full = false, false
		}
		if r.full {
			continue
		}
		r.line = append(r.line, c)
		if r.inString && len(r.line)-r.opened > keptText {
			r.cut()
		}
	}
}

func (r *lineReader) outsideString(c byte) {
	switch c {
	case '"':
		r.inString, r.opened = true, len(r.line)
	case '{', '[':
		r.depth++
		r.refused = r.refused || r.depth > codec.MaxDepth
	case '}', ']':
		r.depth--
	}
}

// cut ends what is kept of a string before its first escape, so never inside one.
func (r *lineReader) cut() {
	r.full = true
	if escape := bytes.IndexByte(r.line[r.opened:], '\\'); escape >= 0 {
		r.line = r.line[:r.opened+escape]
	}
}

// Timestamp returns a line's time in Unix nanoseconds, or 0 if it has no real one.
func Timestamp(line gjson.Result) int64 {
	at, err := time.Parse(time.RFC3339Nano, line.Get("timestamp").Str)
	if err != nil || at.Year() < 2000 || at.Year() > 2100 {
		return 0
	}
	return at.UnixNano()
}

// Count returns a number of zero or more, or unknown.
func Count(value gjson.Result) maybe.Int {
	if value.Type != gjson.Number || value.Num > math.MaxUint32 {
		return maybe.Int{}
	}
	return maybe.Of(value.Int())
}

var identifier = regexp.MustCompile(`^[\w.:/@\[\]-]{1,128}$`)

// Name returns the name of a model or a tool, or an id. A model can put any text
// where a tool's name belongs, so all but an identifier gives nothing.
func Name(value gjson.Result) string {
	if !identifier.MatchString(value.Str) {
		return ""
	}
	return unique.Make(value.Str).Value() // It must not keep the line alive.
}

// Head returns about size bytes of the start of a file, with its long strings cut short. A
// log may open with a pasted picture, and show what it is only after that.
func Head(in io.Reader, size int) []byte {
	r, piece := lineReader{}, make([]byte, size)
	for err := error(nil); err == nil && len(r.line) < size && !r.refused; {
		var n int
		n, err = in.Read(piece)
		r.add(piece[:n])
	}
	return r.line
}
