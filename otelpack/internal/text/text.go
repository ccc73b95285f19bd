package text

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sniffSize = 8000 // as in git
	chunkSize = 64 << 10
	// A file of which less than this is valid UTF-8 is binary.
	minValidPercent = 70
)

// The reasons not to read a file.
var (
	ErrBinary = errors.New("binary")
	ErrSecret = errors.New("may hold secrets")
)

// Reader reads one file after another with the same buffer.
type Reader struct {
	BytesRead int64 // from all files so far

	source   io.Reader
	left     int64 // of the file's size
	decoded  io.Reader
	buffer   [chunkSize]byte
	unserved []byte
	atEnd    bool
}

// Begin starts on a file of the given size, and says if it is not to be packed.
func (r *Reader) Begin(file io.Reader, size int64, allowSecrets bool) error {
	r.source, r.left, r.unserved = file, size, nil
	r.decoded = (*rawFile)(r)
	if err := r.fill(sniffSize); err != nil {
		return err
	}
	if hasBOM(r.unserved) {
		raw := io.MultiReader(bytes.NewReader(bytes.Clone(r.unserved)), r.decoded)
		r.decoded, r.unserved = transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), nil
		if err := r.fill(sniffSize); err != nil {
			return err
		}
	}
	switch {
	case isBinary(r.unserved):
		return ErrBinary
	case !allowSecrets && isPrivateKey(r.unserved):
		return ErrSecret
	}
	return nil
}

// rawFile reads no further than the file's size, which spares a system call
// for each file and stops at a file that keeps growing.
type rawFile Reader

func (f *rawFile) Read(p []byte) (int, error) {
	if f.left <= 0 {
		return 0, io.EOF
	}
	n, err := f.source.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	f.BytesRead += int64(n)
	return n, err
}

func (r *Reader) fill(upTo int) error {
	kept := copy(r.buffer[:], r.unserved)
	n, err := io.ReadFull(r.decoded, r.buffer[kept:upTo])
	r.unserved = r.buffer[:kept+n]
	r.atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if r.atEnd {
		return nil
	}
	return err
}

// Next returns more of the text, as whole characters, or io.EOF. It reads little
// more than room bytes. The result is valid until the next call.
func (r *Reader) Next(room int64) ([]byte, error) {
	if !r.atEnd && len(r.unserved) < utf8.UTFMax {
		if err := r.fill(int(min(room, chunkSize-2*utf8.UTFMax)) + 2*utf8.UTFMax); err != nil {
			return nil, err
		}
	}
	chunk := r.unserved
	if !r.atEnd {
		chunk = wholeCharacters(chunk)
	}
	r.unserved = r.unserved[len(chunk):]
	if len(chunk) == 0 {
		return nil, io.EOF
	}
	if !utf8.Valid(chunk) {
		chunk = bytes.ToValidUTF8(chunk, []byte("\uFFFD"))
	}
	return chunk, nil
}

// Prefix returns at most n bytes of valid text, without cutting a character.
func Prefix(text []byte, n int64) []byte {
	if int64(len(text)) <= n {
		return text
	}
	return wholeCharacters(text[:n])
}

func wholeCharacters(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}

func hasBOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) ||
		bytes.HasPrefix(head, []byte("\uFEFF"))
}

// isBinary takes a few stray bytes for text in an older encoding.
func isBinary(head []byte) bool {
	if bytes.IndexByte(head, 0) >= 0 {
		return true
	}
	head = wholeCharacters(head)
	if utf8.Valid(head) {
		return false
	}
	return 100*len(bytes.ToValidUTF8(head, nil)) < minValidPercent*len(head)
}
