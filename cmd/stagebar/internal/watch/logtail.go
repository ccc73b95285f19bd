package watch

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/logfiles"
)

const (
	// leastTail is how much of a log's end is read at first. If that shows no turn, it grows up to mostTail.
	leastTail, mostTail = 512 << 10, 32 << 20
	// headSize is how much of its start is read, which may name the session.
	headSize = 64 << 10
)

// logTail follows the end of one log. After the first look it reads only what has been appended.
type logTail struct {
	path   string
	format *agentlog.Format // nil if it is no log, or too short to tell
	file   fs.FileInfo
	// head is the first line, if end does not reach back to it. end is the last bytes of the file.
	head, end []byte
	log       *agentlog.File // nil if it is no log
	written   time.Time      // of a database or a document, when it was last read
}

func (t *logTail) look(ctx context.Context, now time.Time) error {
	if filepath.Ext(t.path) == ".jsonl" {
		return t.readAppended(ctx, now)
	}
	// A database or a document changes anywhere.
	info, err := os.Stat(t.path)
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, agentlog.ErrNoLog)
	}
	if written := logfiles.Of(t.path, info).Written; !written.Equal(t.written) {
		// One that is just being rewritten cannot be read, and stays as it was.
		if log, err := agentlog.ReadLatest(ctx, agents.Logs(), t.path); err == nil {
			t.log = log
		}
		t.written = written
	}
	return nil
}

func (t *logTail) readAppended(ctx context.Context, now time.Time) error {
	file, info, err := open(t.path)
	if err != nil {
		return err
	}
	defer file.Close()
	isSame := t.format != nil && os.SameFile(t.file, info) && info.Size() >= t.file.Size()
	switch {
	case t.file != nil && os.SameFile(t.file, info) && info.Size() == t.file.Size():
		return nil
	case isSame && len(t.end)+int(info.Size()-t.file.Size()) <= 4*leastTail:
		t.end = append(t.end, readRange(file, t.file.Size(), info.Size())...)
	case isSame && info.Size()-t.file.Size() <= mostTail:
		t.end = append(slices.Clone(t.end[max(len(t.end)-leastTail, 0):]), readRange(file, t.file.Size(), info.Size())...)
	default:
		t.head = agentlog.Head(io.NewSectionReader(file, 0, mostTail), headSize)
		t.format, t.end = agentlog.Recognize(t.head, agents.Logs()), nil
		t.head, _, _ = bytes.Cut(t.head, []byte("\n"))
	}
	t.file = info
	for t.format != nil {
		if len(t.end) > 0 {
			t.parse(ctx)
			if _, found := t.log.Now(now); found {
				break
			}
		}
		from := info.Size() - int64(len(t.end))
		if from == 0 || len(t.end) >= mostTail {
			break
		}
		t.end = append(readRange(file, max(from-int64(max(3*len(t.end), leastTail)), 0), from), t.end...)
	}
	return nil
}

// readRange fills what cannot be read with zeros, which spoil only their own lines.
func readRange(file *os.File, from, to int64) []byte {
	data := make([]byte, to-from)
	_, _ = file.ReadAt(data, from)
	return data
}

func (t *logTail) parse(ctx context.Context) {
	text := t.end
	if int64(len(text)) < t.file.Size() {
		_, rest, _ := bytes.Cut(text, []byte("\n"))
		text = slices.Concat(t.head, []byte("\nlines are missing here\n"), rest)
	}
	t.log = agentlog.ParseEnd(ctx, t.format, t.path, text)
}
