package agentlog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
)

const (
	latestHead = 64 << 10 // how much of a file tells its format
	latestEnd  = 1 << 20  // how much of the end of JSON Lines is read
)

// ReadLatest reads a log that may be being written, as far as [File.Now] needs it: the last messages of
// a database's latest sessions, the whole of a document, or the first line and the end of JSON Lines.
// Call it again when the file has changed. A document that is just being rewritten gives an error.
func ReadLatest(ctx context.Context, formats []*Format, path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	head := make([]byte, latestHead)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head = head[:n]
	f := &File{source: Source{Path: path}, isLive: true}
	if livedb.Is(head) {
		return f, f.readDatabase(ctx, formats)
	}
	format := Recognize(head, formats)
	if format == nil {
		return nil, ErrNoLog
	}
	in := io.Reader(file)
	if from := info.Size() - latestEnd; from > latestHead && !format.isDocument(head) {
		first := head[:bytes.IndexByte(head, '\n')+1] // It names the session.
		in = io.MultiReader(bytes.NewReader(first), io.NewSectionReader(file, from, latestEnd))
	}
	return f, f.read(ctx, format, head, bufio.NewReaderSize(in, latestHead))
}

// BySession returns a file for each session of the main agent, since a database has many.
func (f *File) BySession() (all []*File) {
	byID := map[string]*File{}
	for _, t := range f.turns {
		if t.SubAgent != nil {
			continue
		}
		if byID[t.Session] == nil {
			byID[t.Session] = &File{source: f.source, titles: f.titles, isLive: f.isLive}
			all = append(all, byID[t.Session])
		}
		byID[t.Session].turns = append(byID[t.Session].turns, t)
	}
	return all
}
