package agentlog

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
)

// Source says where a log is, and how much of it is wanted.
type Source struct {
	Path string // empty for one that is no file
	// Since lets a database leave out the sessions that ended before it.
	Since time.Time
}

// Read reads a log in whichever of its format's forms head shows: JSON Lines or a document.
// in has the whole of it. Beside an error, it returns what came before that.
func (s Source) Read(ctx context.Context, format *Format, head []byte, in *bufio.Reader) (*File, error) {
	f := &File{source: s}
	return f, f.read(ctx, format, head, in)
}

var (
	errBrokenDocument = errors.New("its JSON is cut off or damaged")
	errNoLines        = errors.New("this agent's logs are not JSON Lines")
)

func (f *File) read(ctx context.Context, format *Format, head []byte, in *bufio.Reader) error {
	if !format.isDocument(head) {
		return f.parse(ctx, format, in)
	}
	text, err := io.ReadAll(io.LimitReader(in, codec.MaxDocument+1))
	switch {
	case err != nil:
		return err
	case len(text) > codec.MaxDocument:
		return errors.New("it is over the limit of 256 MiB for a log that is one JSON document")
	case !json.Valid(text): // Unlike gjson's check, this one has a limit on nesting.
		return errBrokenDocument
	}
	format.ReadDocument(Log{f, format}, gjson.ParseBytes(text))
	f.finish()
	return nil
}

// ErrNoLog is the error for a file that is of none of the formats.
var ErrNoLog = errors.New("it is no agent's log")

// ReadDatabase reads an SQLite database, as the first of the formats whose tables it has.
// Beside an error, it returns what came before that.
func (s Source) ReadDatabase(ctx context.Context, formats []*Format) (*File, error) {
	f := &File{source: s}
	return f, f.readDatabase(ctx, formats)
}

func (f *File) readDatabase(ctx context.Context, formats []*Format) error {
	db := livedb.Open(f.source.Path)
	defer db.Close()
	tables, err := db.Tables(ctx)
	if err != nil {
		return err
	}
	isMissing := func(table string) bool { return !slices.Contains(tables, table) }
	for _, format := range formats {
		if format.ReadDatabase != nil && !slices.ContainsFunc(format.Tables, isMissing) {
			defer f.finish()
			return format.ReadDatabase(ctx, Log{f, format}, db)
		}
	}
	return ErrNoLog
}

// Source returns where the log is.
func (l Log) Source() Source { return l.file.source }

// IsLive reports whether only what the latest sessions are doing now is wanted.
func (l Log) IsLive() bool { return l.file.isLive }

// Spare notes a session that is left out for its age.
func (l Log) Spare(ended time.Time) {
	if ended.After(l.file.Spared) {
		l.file.Spared = ended
	}
}

// Skip counts a record of a document or a database that was not understood.
func (l Log) Skip() { l.file.skipped++ }

// longestBeside is the limit in bytes on a file that an agent keeps beside its logs.
const longestBeside = 32 << 20

// ReadBeside returns the text of such a file. It is empty if there is none, or if it is over the limit.
func ReadBeside(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longestBeside {
		return ""
	}
	text, _ := os.ReadFile(path) // A log does without what cannot be read.
	return string(text)
}
