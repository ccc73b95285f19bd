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
	"slices"
)

// A tape is one file of JSON lines: a header, a line for each reply, and last one for the programs
// that ran. Lines are only ever appended, so a kill can spoil the last one alone.

const (
	// format is the version of the layout.
	format = 2
	// magic is how every tape begins.
	magic = `{"stagebar_tape":`
	// maxTape is the largest tape, all of which is held in memory to be played.
	maxTape = 1 << 30
	// unfinished stands in the header for the number of lines, until the recording ends.
	unfinished = -1
)

// fileHeader is a tape's first line.
type fileHeader struct {
	Format int `json:"stagebar_tape"`
	// Lines tells a finished tape that was cut from one whose recording was killed.
	Lines int `json:"lines"`
	// Folders has the working folder, as the shell spelled it and with links resolved.
	Folders []string `json:"folders"`
	// Trees has the repositories around it, in each of those spellings. Some tapes lack them.
	Trees []string `json:"trees"`
	// CopyOf has the spellings of the original, if the tree was a copy.
	CopyOf []string `json:"copy_of"`

	programs programs // from the last line, if the recording followed them
}

// encode gives the same length for any number of lines, so that it can be written over.
func (h fileHeader) encode() []byte {
	folders, _ := json.Marshal(h.Folders) // Strings cannot fail.
	trees, _ := json.Marshal(h.Trees)
	copyOf, _ := json.Marshal(h.CopyOf)
	return fmt.Appendf(nil, `%s%d,"lines":%10d,"folders":%s,"copy_of":%s,"trees":%s}`+"\n",
		magic, h.Format, h.Lines, folders, copyOf, trees)
}

// line is a reply or the programs, with a checksum of its text.
type line struct {
	CRC      uint32          `json:"crc32"`
	Reply    json.RawMessage `json:"reply"`
	Programs json.RawMessage `json:"programs"`
}

// read returns a tape's replies, in the order of their requests.
func read(from io.Reader) (fileHeader, []*reply, error) {
	in := bufio.NewReader(io.LimitReader(from, maxTape))
	h, err := readHeader(in)
	if err != nil {
		return h, nil, err
	}
	replies, lines := map[int]*reply{}, 0
	for {
		text, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return h, nil, err
		}
		if errors.Is(err, io.EOF) && (len(text) == 0 || h.Lines == unfinished) {
			break // A kill leaves a last line without its end.
		}
		r, ok := decodeLine(text, &h.programs)
		if !ok {
			return h, nil, fmt.Errorf("it is damaged at line %d", lines+2)
		}
		if lines++; r == nil {
			continue
		}
		r.Fingerprint.hideKeys()
		if first := replies[r.Number]; first != nil {
			first.Chunks, first.Ending, first.EndAt = append(first.Chunks, r.Chunks...), r.Ending, r.EndAt
			first.Uses = append(first.Uses, r.Uses...)
		} else {
			replies[r.Number] = r
		}
	}
	if h.Lines != unfinished && h.Lines != lines {
		return h, nil, fmt.Errorf("it is damaged: it has %d lines of replies, and had %d", lines, h.Lines)
	}
	return h, slices.SortedFunc(maps.Values(replies), func(a, b *reply) int { return a.Number - b.Number }), nil
}

func readHeader(in *bufio.Reader) (h fileHeader, err error) {
	head, err := in.Peek(len(magic))
	if err != nil && !errors.Is(err, io.EOF) {
		return h, err
	}
	if !bytes.Equal(head, []byte(magic)) {
		return h, errors.New("it is no tape, or its start is damaged")
	}
	text, _ := in.ReadBytes('\n') // Half a header does not parse.
	err = json.Unmarshal(text, &h)
	switch {
	case h.Format > format:
		return h, fmt.Errorf("it has format %d, and this stagebar reads up to format %d: upgrade", h.Format, format)
	case err != nil || h.Format < 1 || len(h.Folders) == 0:
		return h, errors.New("it is damaged at line 1")
	}
	return h, nil
}

// decodeLine returns no reply for the line that has the programs.
func decodeLine(text []byte, ran *programs) (r *reply, ok bool) {
	var l line
	if json.Unmarshal(text, &l) != nil || crc32.ChecksumIEEE(append(l.Reply, l.Programs...)) != l.CRC {
		return nil, false
	}
	if l.Programs != nil {
		return nil, json.Unmarshal(l.Programs, ran) == nil
	}
	r = &reply{}
	return r, json.Unmarshal(l.Reply, r) == nil
}
