package watch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// backlog is the most of a trace that is read at once. At 1,000 spans a second it is
// over a minute, in which time each open span has been written again.
const backlog = 64 << 20

// reader is told what a follower finds.
type reader interface {
	// restart says that what follows is another run.
	restart()
	// skip says that some lines were passed over.
	skip()
	readLine(line []byte) error
}

// follower reads the lines of a folder's trace as they are added, also across a roll,
// when the trace moves to earlier/ and a new one takes its place. It holds no file open
// between two looks, since on Windows that would keep the recorder from moving it.
type follower struct {
	dir    string
	reader reader
	file   fs.FileInfo // nil before the first look
	offset int64       // after the last whole line
}

// look reads what is new. It returns fs.ErrNotExist while the folder has no trace.
func (f *follower) look() error {
	file, info, err := open(filepath.Join(f.dir, layout.FileTrace))
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() == 0 { // Its first line will tell whether it goes on from the last.
		return nil
	}
	if f.file == nil || !os.SameFile(f.file, info) || info.Size() < f.offset {
		if !continuesEarlier(file) {
			f.reader.restart()
		} else if err := f.finishEarlier(backlog - info.Size()); err != nil {
			return err
		}
		f.file, f.offset = info, 0
	}
	f.offset, err = f.read(file, f.offset, info.Size(), backlog)
	return err
}

func open(path string) (*os.File, fs.FileInfo, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, errors.New(path + " is not a file") // Opening a pipe would block.
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
	}
	return file, info, err
}

// continuesEarlier reports whether a trace begins with the line that a roll writes.
func continuesEarlier(file *os.File) bool {
	head := make([]byte, 256)
	n, _ := file.ReadAt(head, 0) // A short file has a short head.
	return bytes.Contains(head[:n], []byte(`"`+names.SinceKey+`"`))
}

// finishEarlier reads what went to earlier/ since the last look, up to budget bytes of
// the latest. Without that, the calls that ended just before a roll would stay open.
func (f *follower) finishEarlier(budget int64) error {
	type part struct {
		file       *os.File
		from, size int64
		budget     int64
	}
	earlier := filepath.Join(f.dir, layout.DirEarlier)
	runs, _ := os.ReadDir(earlier) // They are named by their times. If they are gone, so be it.
	var parts []part
	joined := false // the parts reach back to the last look, or to the start of the run
	for _, run := range slices.Backward(runs) {
		if joined || budget <= 0 {
			break
		}
		file, info, err := open(filepath.Join(earlier, run.Name(), layout.FileTrace))
		if err != nil {
			continue
		}
		defer file.Close()
		next := part{file, 0, info.Size(), budget}
		if f.file != nil && os.SameFile(f.file, info) {
			next.from, joined = f.offset, true
		} else if !continuesEarlier(file) {
			f.reader.restart()
			joined = true
		}
		parts, budget = append(parts, next), budget-(next.size-next.from)
	}
	if !joined {
		f.reader.skip()
	}
	for _, p := range slices.Backward(parts) {
		if _, err := f.read(p.file, p.from, p.size, p.budget); err != nil {
			return err
		}
	}
	return nil
}

// read passes on the whole lines between two offsets, or those in the last budget bytes.
// It returns the offset after them: a line that is half written is left for the next look.
func (f *follower) read(file *os.File, from, to, budget int64) (int64, error) {
	midLine := to-from > budget
	if midLine {
		from = to - budget
		f.reader.skip()
	}
	in := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, 1<<20)))
	for ; ; midLine = false {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return from, nil
		}
		if err == nil && !midLine {
			err = f.reader.readLine(line)
		}
		if err != nil {
			return from, err
		}
		from += int64(len(line))
	}
}
