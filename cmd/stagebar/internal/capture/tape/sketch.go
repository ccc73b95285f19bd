package tape

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"math/bits"
)

const (
	sketchBits = 512
	// unrelated is the distance from which two texts count as simply different.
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

func endsWord(c rune) bool { return c <= ' ' || c == '"' || c == '\\' }

func looksLikeID(word string) bool { return countDigits(word) >= idDigits }

func (s *sketch) distance(other *sketch) (d int) {
	for i := 0; i < len(s); i += 8 {
		d += bits.OnesCount64(binary.LittleEndian.Uint64(s[i:]) ^ binary.LittleEndian.Uint64(other[i:]))
	}
	return d
}

// isClearlyNearer reports whether s is nearer to a than to b by more than noise could make it.
// Noise is what sets s apart even from a, such as the timings in a tool's output.
func (s *sketch) isClearlyNearer(a, b *sketch) bool {
	noise, lead := s.distance(a), s.distance(b)-s.distance(a)
	outweighsNoise := lead >= noise
	// Two tasks may differ in one file's name alone, which any noise would outweigh. It is
	// enough that s sides with a on every word in which a and b differ.
	agreesOnAll := lead == a.distance(b) && noise < unrelated
	return lead > 0 && (outweighsNoise || agreesOnAll)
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
