package runfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/render"
	"github.com/stagebar/stagebar/internal/result"
)

const timeLayout = "20060102T150405.000Z"

// Dir is a run folder that this process is writing. It is not safe for concurrent use.
type Dir struct {
	// Path is where the run is.
	Path string
	// Detour says why that is a subfolder of the one asked for, if it is.
	Detour string

	lock  *flock.Flock
	trace *os.File
	size  int64
}

// ErrBusy says that another process is writing the folder.
var ErrBusy = errors.New("another process is writing it")

// Create starts a run in path. If another process is writing there, or a file
// that is not ours is in the way, the run gets a subfolder of its own.
func Create(path string) (*Dir, error) {
	if path == "" {
		return nil, errors.New("the run folder has no name")
	}
	absolute, err := filepath.Abs(path) // The agent may change its directory.
	if err != nil {
		return nil, err
	}
	d, err := claim(absolute)
	if _, foreign := errors.AsType[foreignError](err); foreign || errors.Is(err, ErrBusy) {
		name := fmt.Sprintf("run-%s-%s", time.Now().UTC().Format(timeLayout), rand.Text()[:4])
		detour := fmt.Sprintf("this run is in %s, since %s is taken: %v", filepath.Join(path, name), path, err)
		if d, err = claim(filepath.Join(absolute, name)); err == nil {
			d.Detour = detour
		}
	}
	if err == nil {
		if err = d.Roll(); err != nil {
			_ = d.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the run folder %s: %w", path, err)
	}
	return d, nil
}

// Reopen claims a recorded run, to write its derived files again.
func Reopen(path string) (*Dir, error) {
	d, err := lock(path)
	if err != nil {
		return nil, fmt.Errorf("cannot write the run folder %s: %w", path, err)
	}
	return d, nil
}

func claim(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	if _, err := ourFiles(path); err != nil {
		return nil, err
	}
	return lock(path)
}

func lock(path string) (*Dir, error) {
	lock := flock.New(filepath.Join(path, names.FileLock), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrBusy
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Roll moves the run that is in the folder to earlier/, and starts an empty one.
func (d *Dir) Roll() error {
	if err := errors.Join(d.closeTrace(), archive(d.Path)); err != nil {
		return err
	}
	trace, err := os.OpenFile(filepath.Join(d.Path, names.FileTrace), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	d.trace, d.size = trace, 0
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
	named, namedErr := os.Stat(filepath.Join(d.Path, names.FileTrace))
	return errors.Is(namedErr, fs.ErrNotExist) || openErr == nil && namedErr == nil && !os.SameFile(open, named)
}

// Save writes every derived file.
func (d *Dir) Save(run *result.Run) error {
	errs := []error{
		d.replace(names.FileGraph, render.Graph, run),
		d.replace(names.FileOccupancy, render.Occupancy, run),
		d.replace(names.FileCalls, render.Calls, run),
	}
	if len(run.Passes) > 0 {
		errs = append(errs, d.replace(names.FilePasses, render.Passes, run))
	}
	if run.Files != nil {
		errs = append(errs, d.replace(names.FileFiles, render.Files, run))
	}
	return cmp.Or(append(errs, d.SaveSummary(run))...)
}

// SaveSummary writes the two files that hold the counts of lost spans.
func (d *Dir) SaveSummary(run *result.Run) error {
	return cmp.Or(d.replace(names.FileReport, render.Report, run), d.replace(names.FileSummary, render.Summary, run))
}

// replace writes a file beside its place first, so a reader never sees half of it.
func (d *Dir) replace(name string, write func(io.Writer, *result.Run) error, run *result.Run) error {
	if _, err := isOurs(d.Path, name); err != nil {
		return err
	}
	draft := filepath.Join(d.Path, ".stagebar-draft")
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	if err = cmp.Or(write(out, run), out.Flush(), file.Close()); err == nil {
		err = os.Rename(draft, filepath.Join(d.Path, name))
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

func (d *Dir) closeTrace() error {
	trace := d.trace
	if d.trace = nil; trace == nil {
		return nil
	}
	return trace.Close()
}

// Close lets other processes have the folder.
func (d *Dir) Close() error { return errors.Join(d.closeTrace(), d.lock.Unlock()) }
