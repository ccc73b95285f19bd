package agentlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
)

const (
	// keptText is how much of each string is kept: enough for an id, a name or the head of a
	// message. Nearly all of a log's bytes are in longer ones, so a line with a 50 MB
	// picture in it takes no more memory than any other.
	keptText = 400
	// keptCommand is that for a string which may be a command line.
	keptCommand = 8 << 10
	// maxLine is the limit on what is left of a line.
	maxLine = 16 << 20
	// cutMark ends a string that was cut, and the number of bytes that are missing follows it.
	// It is no UTF-8, and so in no log.
	cutMark = 0xFF
)

// commandKeys come before the strings that may be command lines.
var commandKeys = [][]byte{[]byte(`"command":`), []byte(`"cmd":`), []byte(`"arguments":`), []byte(`"input":`)}

// overLimit stands for a line that is too long or too deep. It is not valid JSON.
const overLimit = "over the limit"

// lineReader reads lines of JSON with their long strings cut short.
type lineReader struct {
	in   *bufio.Reader
	line []byte

	depth    int
	refused  bool
	inString bool
	escaped  bool // the last piece ended in a backslash that escapes the next byte
	room     int  // how much more of the string is kept
	dropped  int  // how much of it was not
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
	for len(piece) > 0 {
		if r.inString {
			piece = r.addText(piece)
		} else {
			piece = r.addStructure(piece)
		}
	}
}

// addStructure takes what comes before the next string, and returns the rest.
func (r *lineReader) addStructure(piece []byte) (rest []byte) {
	for i, c := range piece {
		switch c {
		case '{', '[':
			r.depth++
			r.refused = r.refused || r.depth > codec.MaxDepth
		case '}', ']':
			r.depth--
		case '"':
			r.line = append(r.line, piece[:i]...)
			r.inString, r.room, r.dropped = true, r.roomForString(), 0
			r.line = append(r.line, '"')
			return piece[i+1:]
		}
	}
	r.line = append(r.line, piece...)
	return nil
}

func (r *lineReader) roomForString() int {
	key := bytes.TrimSuffix(r.line, []byte(" "))
	for _, commandKey := range commandKeys {
		if bytes.HasSuffix(key, commandKey) {
			return keptCommand
		}
	}
	return keptText
}

// addText takes what belongs to the open string, and returns the rest.
func (r *lineReader) addText(piece []byte) (rest []byte) {
	end := r.closingQuote(piece)
	kept := min(end, r.room)
	r.line, r.room, r.dropped = append(r.line, piece[:kept]...), r.room-kept, r.dropped+end-kept
	if end == len(piece) {
		return nil
	}
	if r.dropped > 0 {
		r.markCut()
	}
	r.line, r.inString = append(r.line, '"'), false
	return piece[end+1:]
}

// closingQuote returns where the open string ends, or the piece's length if it goes on.
func (r *lineReader) closingQuote(piece []byte) int {
	from := 0
	if r.escaped {
		from, r.escaped = 1, false
	}
	for {
		at := len(piece)
		if n := bytes.IndexByte(piece[from:], '"'); n >= 0 {
			at = from + n
		}
		isEscaped := trailingBackslashes(piece[from:at])%2 == 1
		if at == len(piece) || !isEscaped {
			r.escaped = isEscaped
			return at
		}
		from = at + 1
	}
}

func trailingBackslashes(text []byte) (n int) {
	for n < len(text) && text[len(text)-1-n] == '\\' {
		n++
	}
	return n
}

// markCut ends what is kept of a string, and never inside an escape.
func (r *lineReader) markCut() {
	const longestEscape = len(`\u0000`)
	end := len(r.line)
	if at := bytes.LastIndexByte(r.line[end-longestEscape:], '\\'); at >= 0 {
		end += at - longestEscape
		end -= trailingBackslashes(r.line[:end])
	}
	missing := r.dropped + len(r.line) - end
	r.line = strconv.AppendInt(append(r.line[:end], cutMark), int64(missing), 10)
}

// Size returns the size of a value's JSON as it is in the log, before its strings were cut.
func Size(value gjson.Result) int64 {
	size, rest := int64(len(value.Raw)), value.Raw
	for {
		at := strings.IndexByte(rest, cutMark)
		if at < 0 {
			return size
		}
		var digits string
		digits, rest, _ = strings.Cut(rest[at+1:], `"`)
		missing, _ := strconv.ParseInt(digits, 10, 32) // A stray byte of that value marks no cut.
		size += missing - int64(len(digits)) - 1
	}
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
