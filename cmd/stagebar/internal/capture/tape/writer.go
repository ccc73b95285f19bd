package tape

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writer writes a tape to a file of its own, so that two recordings never share one. That is a
// temporary file where the agent's git would see the tape, or where a tape is there already: the
// old one was paid for, and stays until the new one is known to be good. It is not safe for concurrent use.
type writer struct {
	path        string // where the tape is to be
	file        *os.File
	isTemporary bool
	header      fileHeader
	lines       int
	size        int64
}

// create starts a tape for path. Any file there but a tape is refused.
func create(path string, h fileHeader) (*writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	taken, err := holdsTape(path)
	if err != nil {
		return nil, err
	}
	w := &writer{path: path, header: h}
	inPlace := !taken && len(repositoriesAround([]string{filepath.Dir(path)})) == 0
	if inPlace {
		_ = os.Remove(path) // It is missing, or empty.
		w.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if !inPlace || errors.Is(err, fs.ErrExist) {
		w.file, err = os.CreateTemp("", "stagebar-tape-")
		w.isTemporary = true
	}
	if err != nil {
		return nil, err
	}
	return w, w.write(h.encode())
}

// newDraft makes a file beside path, from where it can take path's place in one step.
func newDraft(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
}

// holdsTape reports whether path is a tape. Another file with something in it is an error.
func holdsTape(path string) (bool, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular() && info.Size() == 0:
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errNoTape
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head := make([]byte, len(magic))
	if _, _ = file.ReadAt(head, 0); string(head) != magic { // What cannot be read does not match.
		return false, errNoTape
	}
	return true, nil
}

var errNoTape = errors.New("it is there already, and is no tape")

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

// addLine writes a reply or the programs, under that key.
func addLine[T *reply | programs](w *writer, key string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := w.write(fmt.Appendf(nil, "{\"crc32\":%d,%q:%s}\n", crc32.ChecksumIEEE(text), key, text)); err != nil {
		return err
	}
	w.lines++
	return nil
}

// finish completes the tape, and returns the file that it is in. It takes the place of
// another tape only if it is to replace one.
func (w *writer) finish(replace bool) (path string, err error) {
	w.header.Lines = w.lines
	_, err = w.file.WriteAt(w.header.encode(), 0)
	// A failed write may have left half a line.
	err = cmp.Or(err, w.file.Truncate(w.size), w.ensureNamed(), w.file.Close())
	if path = w.file.Name(); err != nil || path == w.path {
		return path, err
	}
	if taken, err := holdsTape(w.path); err != nil || taken && !replace {
		return path, err
	}
	return w.path, os.Rename(path, w.path)
}

// ensureNamed copies the tape to a new draft, unless its file is still in its place. That may
// have been lost to the agent's "git clean", or to another recording that finished first.
func (w *writer) ensureNamed() error {
	open, err := w.file.Stat()
	if named, namedErr := os.Stat(w.path); err != nil || namedErr == nil && os.SameFile(open, named) {
		return err
	}
	draft, err := newDraft(w.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, io.NewSectionReader(w.file, 0, w.size))
	old := w.file
	w.file = draft
	if err = errors.Join(err, old.Close()); err == nil && w.isTemporary {
		err = os.Remove(old.Name())
	}
	return err
}
