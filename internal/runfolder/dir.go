package runfolder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// timeLayout names a run by its start. Such names sort by time.
const timeLayout = "20060102T150405.000Z"

// Dir is a run folder that this process is writing. It is not safe for concurrent use.
type Dir struct {
	// Path is where the run is.
	Path string

	warn      func(string)
	warned    map[string]bool
	lock      *flock.Flock
	trace     *os.File
	size      int64
	unwritten int64
	// setAside is for a run that is being rebuilt. It makes the folder for the old files
	// that differ, as the user may have edited them.
	setAside func() (string, error)
}

var errBusy = errors.New("another process is writing it")

// Create starts a run in the folder at path. If another process is writing there,
// or a file that is not ours is in the way, the run gets a new subfolder. warn is
// told of that, and of a table that is left out.
func Create(path string, warn func(string)) (*Dir, error) {
	if path == "" {
		return nil, errors.New("the run folder has no name")
	}
	absolute, err := filepath.Abs(path) // The agent may change its directory.
	if err != nil {
		return nil, err
	}
	d, err := claim(absolute, warn)
	if isForeign(err) || errors.Is(err, errBusy) {
		name := fmt.Sprintf("run-%s-%s", time.Now().UTC().Format(timeLayout), rand.Text()[:4])
		detour := fmt.Sprintf("this run is in %s, since %s is taken: %v", filepath.Join(path, name), path, err)
		d, err = claim(filepath.Join(absolute, name), warn)
		if err == nil {
			warn(detour)
		}
	}
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	if err := d.Roll(); err != nil {
		_ = d.Close()
		return nil, cannotWrite(path, err)
	}
	return d, nil
}

func cannotWrite(path string, cause error) error {
	return fmt.Errorf("cannot write the run folder %s: %w", path, cause)
}

// Reopen claims a recorded run, to write its derived files again.
func Reopen(path string, warn func(string)) (*Dir, error) {
	d, err := lock(path, warn)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	d.setAside = sync.OnceValues(func() (string, error) {
		return newEarlier(path, "replaced-"+time.Now().UTC().Format(timeLayout))
	})
	return d, nil
}

func claim(path string, warn func(string)) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	if _, err := ourFiles(path); err != nil {
		return nil, err
	}
	return lock(path, warn)
}

func lock(path string, warn func(string)) (*Dir, error) {
	lock := flock.New(filepath.Join(path, layout.FileLock), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, errBusy
	}
	return &Dir{Path: path, warn: warn, warned: map[string]bool{}, lock: lock}, nil
}

func (d *Dir) warnOnce(text string) {
	if !d.warned[text] {
		d.warned[text] = true
		d.warn(text)
	}
}

// Roll moves the run that is in the folder to earlier/, and starts an empty one.
func (d *Dir) Roll() error {
	if err := errors.Join(d.closeTrace(), archive(d.Path)); err != nil {
		return err
	}
	trace, err := os.OpenFile(filepath.Join(d.Path, layout.FileTrace), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	d.trace, d.size = trace, 0
	if err == nil {
		d.NoteUnwritten(0)
	}
	return err
}

// Append adds whole lines to the trace. After a failure none of them is there.
func (d *Dir) Append(lines []byte) error {
	if d.trace == nil {
		return fs.ErrClosed
	}
	if _, err := d.trace.WriteAt(lines, d.size); err != nil {
		_ = d.trace.Truncate(d.size) // If this fails too, the next lines overwrite the torn one.
		return err
	}
	d.size += int64(len(lines))
	return nil
}

// Size returns the bytes in the trace.
func (d *Dir) Size() int64 { return d.size }

// Removed reports whether the trace is no longer in the folder. Writing to a
// removed file does not fail.
func (d *Dir) Removed() bool {
	if d.trace == nil {
		return true
	}
	open, openErr := d.trace.Stat()
	named, namedErr := os.Stat(filepath.Join(d.Path, layout.FileTrace))
	return errors.Is(namedErr, fs.ErrNotExist) || openErr == nil && namedErr == nil && !os.SameFile(open, named)
}

// Restore makes the folder again after it was removed, as by "git clean -fdx". The trace is
// still open, so all of it is copied there. After an error, d goes on as it was.
func (d *Dir) Restore() error {
	_ = d.lock.Unlock() // If its file is still there, we take it again.
	again, err := Create(d.Path, d.warn)
	if err != nil {
		return err
	}
	if d.trace != nil {
		again.size, err = io.Copy(again.trace, io.NewSectionReader(d.trace, 0, d.size))
	}
	if err != nil {
		return errors.Join(err, os.Remove(again.trace.Name()), again.Close())
	}
	again.NoteUnwritten(d.unwritten)
	again.HideFromGit()
	err = d.closeTrace()
	*d = *again
	return err
}

func (d *Dir) closeTrace() error {
	d.closeUnwritten()
	trace := d.trace
	if trace == nil {
		return nil
	}
	d.trace = nil
	return trace.Close()
}

// Close lets other processes have the folder.
func (d *Dir) Close() error { return errors.Join(d.closeTrace(), d.lock.Unlock()) }
