package agentlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
)

const (
	// keptText is how much of each string is kept: enough for an id, a name or the head of a
	// message. Nearly all of a log's bytes are in longer ones, so a line with a 50 MB
	// picture in it takes no more memory than any other.
	keptText = 400
	// keptCommand is that for a string which may be a command line.
	keptCommand = 8 << 10
	// maxLine is the limit on what is left of a line, and maxMarks keeps its marks within as much memory.
	maxLine, maxMarks = 16 << 20, 2 << 20
	// cutMark ends a string that was cut, and the number of bytes that are missing follows it.
	// It is no UTF-8, and so in no log.
	cutMark = 0xFF
)

// commandKeys come before the strings that may be command lines.
var commandKeys = [][]byte{[]byte(`"command":`), []byte(`"cmd":`), []byte(`"arguments":`), []byte(`"input":`)}

// lineReader reads lines of JSON in one pass. It cuts their long strings short, and checks that each is
// whole: one object, whose strings and brackets close, with nothing outside its strings that JSON does not have.
type lineReader struct {
	marked
	open []int // the marks of the brackets that are open

	broken   bool
	inString bool
	escaped  bool // the last piece ended in a backslash that escapes the next byte
	opened   int  // where in text the open string's text begins
	dropped  int  // how much of it was not kept
}

// lineReaders keeps the room for a line from one log to the next.
var lineReaders = sync.Pool{New: func() any { return &lineReader{} }}

// next returns the next line, and whether it is whole. An empty one is absent. Only a whole one has parts.
func (r *lineReader) next(in *bufio.Reader) (line Value, isWhole bool, err error) {
	*r = lineReader{marked: marked{r.text[:0], r.marks[:0]}, open: r.open[:0]}
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		if piece, err = in.ReadSlice('\n'); len(r.text) == 0 {
			piece = bytes.TrimLeft(piece, " \t\r\n")
		}
		if !r.broken {
			r.add(piece)
		}
		r.broken = r.broken || len(r.text) > maxLine || len(r.marks) > maxMarks
	}
	text := bytes.TrimRight(r.text, " \t\r\n")
	isWhole = !r.broken && !r.inString && len(r.open) == 0 && len(text) > 0 && text[0] == '{' &&
		int(r.marks[r.closing(0)].at) == len(text)-1
	return Value{line: &r.marked, end: int32(len(text))}, isWhole, err
}

// isPlain has the bytes that JSON has outside its strings, other than those of its structure.
var isPlain = func() (table [256]bool) {
	for _, c := range []byte(" \t\r\n+-.0123456789Eeaflnrstu") {
		table[c] = true
	}
	return table
}()

// add takes a piece of a line. It copies it in long runs, from one cut to the next.
func (r *lineReader) add(piece []byte) {
	copied := 0 // piece[i] would be at len(r.text)+i-copied
	for i := 0; i < len(piece); i++ {
		if r.inString {
			end := r.closingQuote(piece, i)
			if len(r.text)+end-copied-r.opened > keptText || r.dropped > 0 {
				r.text, copied = append(r.text, piece[copied:i]...), end
				r.addLongText(piece[i:end], end < len(piece))
			}
			i, r.inString = end, end == len(piece)
			continue
		}
		switch c := piece[i]; c {
		case '"':
			r.inString, r.opened, r.dropped = true, len(r.text)+i+1-copied, 0
		case ':', ',':
			r.marks = append(r.marks, mark{at: int32(len(r.text) + i - copied)})
		case '{', '[':
			r.open, r.marks = append(r.open, len(r.marks)), append(r.marks, mark{at: int32(len(r.text) + i - copied)})
			r.broken = r.broken || len(r.open) > codec.MaxDepth
		case '}', ']':
			r.closeBracket(len(r.text) + i - copied)
		default:
			r.broken = r.broken || !isPlain[c]
		}
	}
	r.text = append(r.text, piece[copied:]...)
}

func (r *lineReader) closeBracket(at int) {
	if len(r.open) == 0 {
		r.broken = true
		return
	}
	opening := r.open[len(r.open)-1]
	r.marks[opening].closesIn = int32(len(r.marks) - opening)
	r.open, r.marks = r.open[:len(r.open)-1], append(r.marks, mark{at: int32(at)})
}

// closingQuote returns where the open string ends, or the piece's length if it goes on.
func (r *lineReader) closingQuote(piece []byte, from int) int {
	if r.escaped {
		from, r.escaped = from+1, false
	}
	for {
		n := bytes.IndexByte(piece[from:], '"')
		if n < 0 {
			r.escaped = trailingBackslashes(piece[from:])%2 == 1
			return len(piece)
		}
		if n == 0 || piece[from+n-1] != '\\' || trailingBackslashes(piece[from:from+n])%2 == 0 {
			return from + n
		}
		from += n + 1
	}
}

func trailingBackslashes(text []byte) (n int) {
	for n < len(text) && text[len(text)-1-n] == '\\' {
		n++
	}
	return n
}

// addLongText takes more of the open string, as far as there is room.
func (r *lineReader) addLongText(text []byte, isLast bool) {
	room, key := keptText, bytes.TrimSuffix(r.text[:r.opened-1], []byte(" "))
	if slices.ContainsFunc(commandKeys, func(commandKey []byte) bool { return bytes.HasSuffix(key, commandKey) }) {
		room = keptCommand
	}
	kept := min(len(text), max(room-(len(r.text)-r.opened), 0))
	r.text, r.dropped = append(r.text, text[:kept]...), r.dropped+len(text)-kept
	if isLast && r.dropped > 0 {
		r.markCut()
	}
}

// markCut ends what is kept of a string, and never inside an escape.
func (r *lineReader) markCut() {
	const longestEscape = len(`\u0000`)
	end := len(r.text)
	if at := bytes.LastIndexByte(r.text[end-longestEscape:], '\\'); at >= 0 {
		end += at - longestEscape
		end -= trailingBackslashes(r.text[:end])
	}
	missing := r.dropped + len(r.text) - end
	r.text = strconv.AppendInt(append(r.text[:end], cutMark), int64(missing), 10)
}

// Size returns the size of a value's JSON as it is in the log, before its strings were cut.
func Size(value Value) int64 {
	rest := value.Raw()
	size := int64(len(rest))
	for {
		at := bytes.IndexByte(rest, cutMark)
		if at < 0 {
			return size
		}
		var digits []byte
		digits, rest, _ = bytes.Cut(rest[at+1:], []byte(`"`))
		missing, _ := strconv.ParseInt(string(digits), 10, 32) // A stray byte of that value marks no cut.
		size += missing - int64(len(digits)) - 1
	}
}

// Head returns about size bytes of the start of a file, with its long strings cut short. A
// log may open with a pasted picture, and show what it is only after that.
func Head(in io.Reader, size int) []byte {
	r, piece := lineReader{}, make([]byte, size)
	for err := error(nil); err == nil && len(r.text) < size; {
		var n int
		n, err = in.Read(piece)
		r.add(piece[:n])
	}
	return r.text
}
