package tape

import (
	"encoding/hex"
	"errors"
	"hash/crc32"
	"math/bits"
	"strings"
)

const (
	sketchBits = 512
	// unrelated is the distance from which two texts count as simply different. Without
	// it, the noise of one part of a request would drown a single word in another.
	unrelated = 32
	// idDigits is how many digits make a word a date, a time or an id.
	idDigits = 5
)

// sketch says how alike two texts are, without holding either. Each word flips one bit,
// which it shares with countless other words. Two sketches then differ in about as many
// bits as the texts differ in words.
type sketch [sketchBits / 8]byte

func (s *sketch) flip(word string) {
	bit := crc32.ChecksumIEEE([]byte(word)) % sketchBits
	s[bit/8] ^= 1 << (bit % 8)
}

// distinctWords gives each word once, since a second flip would undo the first.
func distinctWords(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		words[word] = true
	}
	return words
}

func endsWord(c rune) bool { return c <= ' ' || c == '"' || c == '\\' }

func looksLikeID(word string) bool {
	digits := 0
	for _, c := range []byte(word) {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	return digits >= idDigits
}

func (s *sketch) distance(other *sketch) (d int) {
	for i := range s {
		d += bits.OnesCount8(s[i] ^ other[i])
	}
	return min(d, unrelated)
}

func (s sketch) MarshalText() ([]byte, error) {
	if s == (sketch{}) {
		return nil, nil
	}
	return hex.AppendEncode(nil, s[:]), nil
}

func (s *sketch) UnmarshalText(text []byte) error {
	if len(text) > hex.EncodedLen(len(s)) {
		return errors.New("the sketch is too long")
	}
	_, err := hex.Decode(s[:], text)
	return err
}
