package tape

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// A tape is one file of JSON lines: a label, and then a line for each reply. Lines are
// only ever appended, so a kill can spoil the last one alone.

const (
	// format is the version of the layout.
	format = 1
	// magic is how every tape begins.
	magic = `{"stagebar_tape":`
	// maxTape is the largest tape, all of which is held in memory to be played.
	maxTape = 1 << 30
	// unfinished stands in the label for the number of lines, until the recording ends.
	unfinished = -1
)

// label is a tape's first line.
type label struct {
	Format int `json:"stagebar_tape"`
	// Lines tells a finished tape that was cut from one whose recording was killed.
	Lines int `json:"lines"`
	// Folders has the working folder, as the shell spelled it and with links resolved.
	Folders []string `json:"folders"`
}

// encode gives the same length for any number of lines, so that it can be written over.
func (l label) encode() []byte {
	folders, _ := json.Marshal(l.Folders) // Strings cannot fail.
	return fmt.Appendf(nil, "%s%d,\"lines\":%10d,\"folders\":%s}\n", magic, l.Format, l.Lines, folders)
}

// line is a reply, with a checksum of its text.
type line struct {
	CRC   uint32          `json:"crc32"`
	Reply json.RawMessage `json:"reply"`
}

// writer writes a tape. It is not safe for concurrent use.
type writer struct {
	file  *os.File
	label label
	begun bool
	lines int
	size  int64
}

// create opens path for a new tape. An old tape there is kept until the first reply
// comes, since it was paid for. Any other file is refused.
func create(path string, folders []string) (*writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &writer{file: file, label: label{format, unfinished, folders}}
	if err := w.claim(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return w, nil
}

func (w *writer) claim() error {
	info, err := w.file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, len(magic))
	_, _ = w.file.ReadAt(head, 0) // What cannot be read does not match.
	if !info.Mode().IsRegular() || info.Size() > 0 && string(head) != magic {
		return errors.New("it is there already, and is no tape")
	}
	if err := w.file.Chmod(0o600); err != nil || info.Size() > 0 {
		return err
	}
	return w.begin()
}

func (w *writer) begin() error {
	w.begun = true
	if err := w.file.Truncate(0); err != nil {
		return err
	}
	return w.write(w.label.encode())
}

func (w *writer) write(text []byte) error {
	if w.size+int64(len(text)) > maxTape {
		return fmt.Errorf("a tape holds at most %d MiB", maxTape>>20)
	}
	if _, err := w.file.WriteAt(text, w.size); err != nil {
		return err
	}
	w.size += int64(len(text))
	return nil
}

func (w *writer) add(r *reply) error {
	if !w.begun {
		if err := w.begin(); err != nil {
			return err
		}
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := w.write(fmt.Appendf(nil, "{\"crc32\":%d,\"reply\":%s}\n", crc32.ChecksumIEEE(text), text)); err != nil {
		return err
	}
	w.lines++
	return nil
}

func (w *writer) close() error {
	if !w.begun {
		return w.file.Close()
	}
	w.label.Lines = w.lines
	_, err := w.file.WriteAt(w.label.encode(), 0)
	return errors.Join(err, w.file.Truncate(w.size), w.file.Close()) // A failed write may have left half a line.
}

// read returns a tape's replies, in the order of their requests.
func read(from io.Reader) (label, []*reply, error) {
	in := bufio.NewReader(io.LimitReader(from, maxTape))
	l, err := readLabel(in)
	if err != nil {
		return l, nil, err
	}
	replies, lines := map[int]*reply{}, 0
	for {
		text, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return l, nil, err
		}
		if errors.Is(err, io.EOF) && (len(text) == 0 || l.Lines == unfinished) {
			break // A kill leaves a last line without its end.
		}
		r, ok := decodeLine(text)
		if !ok {
			return l, nil, fmt.Errorf("it is damaged at line %d", lines+2)
		}
		lines++
		if first := replies[r.Number]; first != nil {
			first.Chunks, first.Ending, first.EndAt = append(first.Chunks, r.Chunks...), r.Ending, r.EndAt
		} else {
			replies[r.Number] = r
		}
	}
	if l.Lines != unfinished && l.Lines != lines {
		return l, nil, fmt.Errorf("it is damaged: it has %d lines of replies, and had %d", lines, l.Lines)
	}
	return l, slices.SortedFunc(maps.Values(replies), func(a, b *reply) int { return a.Number - b.Number }), nil
}

func readLabel(in *bufio.Reader) (l label, err error) {
	head, err := in.Peek(len(magic))
	if err != nil && !errors.Is(err, io.EOF) {
		return l, err
	}
	if !bytes.Equal(head, []byte(magic)) {
		return l, errors.New("it is no tape, or its start is damaged")
	}
	text, _ := in.ReadBytes('\n') // Half a label does not parse.
	err = json.Unmarshal(text, &l)
	switch {
	case l.Format > format:
		return l, fmt.Errorf("it has format %d, and this stagebar reads format %d: upgrade", l.Format, format)
	case err != nil || l.Format < 1 || len(l.Folders) == 0:
		return l, errors.New("it is damaged at line 1")
	}
	return l, nil
}

func decodeLine(text []byte) (r *reply, ok bool) {
	var l line
	if json.Unmarshal(text, &l) != nil || crc32.ChecksumIEEE(l.Reply) != l.CRC {
		return nil, false
	}
	r = &reply{}
	return r, json.Unmarshal(l.Reply, r) == nil
}
