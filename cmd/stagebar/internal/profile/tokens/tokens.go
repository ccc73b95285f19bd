package tokens

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	// maxPiece bounds the tokenizer's work, which is quadratic in a word's length.
	maxPiece = 1024
	// Long pieces seldom repeat, so only short ones are cached. A full cache is emptied.
	maxCachedPiece = 64
	maxCached      = 200_000
)

// Counter counts tokens, and is safe for concurrent use.
//
// The tokenizer manages a few megabytes a second. Code repeats its words, so the
// text is cut where no token can span, and each piece's count is remembered.
type Counter struct {
	codec *codec.Codec

	mu    sync.Mutex
	spare []map[string]int // caches that are not in use; each caller takes one, and so needs no lock
}

// NewCounter loads the vocabulary.
func NewCounter() *Counter { return &Counter{codec: codec.NewO200kBase()} }

// Count returns the number of tokens in text.
func (c *Counter) Count(text string) (total int, err error) {
	cache := c.borrow()
	defer c.giveBack(cache)
	for text != "" {
		piece := text[:pieceEnd(text)]
		n, known := cache[piece]
		if !known {
			n, err = c.codec.Count(piece)
			if err != nil {
				return 0, err
			}
			if len(cache) >= maxCached {
				clear(cache)
			}
			if len(piece) <= maxCachedPiece {
				cache[strings.Clone(piece)] = n
			}
		}
		total, text = total+n, text[len(piece):]
	}
	return total, nil
}

func (c *Counter) borrow() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spare) == 0 {
		return map[string]int{}
	}
	cache := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	return cache
}

func (c *Counter) giveBack(cache map[string]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spare = append(c.spare, cache)
}

// pieceEnd returns the first place at which the encoding's own pattern is sure to split.
func pieceEnd(text string) int {
	for i := 1; i < len(text); i++ {
		before, c := text[i-1], text[i]
		switch {
		case i >= maxPiece && utf8.RuneStart(c):
			return i
		case before >= utf8.RuneSelf || c >= utf8.RuneSelf:
		case before == '\n':
			// A run of blank lines is one word, and punctuation takes the newlines and slashes after it.
			rest := strings.TrimLeft(text[i:min(len(text), i+maxPiece)], " \t")
			if c != '/' && rest != "" && isVisible(rest[0]) {
				return i
			}
		case !isVisible(before):
		case c == ' ' || c == '\t':
			return i
		case isDigit(before) != isDigit(c) && c != '\n' && c != '\r': // A number starts or ends.
			return i
		case isLetter(before) && !isLetter(c) && c != '\'': // A word ends, and not in "'s".
			return i
		}
	}
	return len(text)
}

func isVisible(c byte) bool { return c > ' ' && c < utf8.RuneSelf }
func isDigit(c byte) bool   { return c >= '0' && c <= '9' }
func isLetter(c byte) bool  { return c|0x20 >= 'a' && c|0x20 <= 'z' }
