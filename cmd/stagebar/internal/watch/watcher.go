package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/runfolder/saved"
)

const (
	// restFactor is how many times as long as an analysis took the next one waits. That
	// holds it under 2% of a core, so on a busy run the bar is renewed less often than the calls.
	restFactor = 60
	// longestRest is for a loaded machine, where an analysis takes far longer than it costs.
	longestRest = 20 * time.Second
	// quietFor is how long a trace must stand still before its recorder is looked for.
	quietFor = 3 * time.Second
)

// state says whether a run is still being recorded.
type state string

const (
	waiting state = "waiting for the first span"
	running state = "running"
	ended   state = "ended"
	stopped state = "stopped without finishing"
)

// Watcher follows one run folder, and any run that replaces the one in it.
type Watcher struct {
	dir      string
	follower follower
	recent   *recent

	state       state
	now         int64 // the time that the frame shows: the last span's, once the run is over
	summary     *summary
	nextSummary time.Time
}

// New returns a watcher of a run folder, or of the folder of a trace.jsonl.
func New(path string) *Watcher {
	if filepath.Base(path) == layout.FileTrace {
		path = filepath.Dir(path)
	}
	w := &Watcher{dir: path, recent: newRecent(), state: waiting}
	w.follower = follower{dir: path, reader: w.recent}
	return w
}

// ErrNoRun says that the folder has no trace, as yet.
var ErrNoRun = errors.New("it has no " + layout.FileTrace)

// Update reads what has been recorded up to now.
func (w *Watcher) Update(now time.Time) error {
	lines, before := w.recent.lines, w.state
	// The summary comes first, since a run that has ended has its whole trace by then.
	finished := w.isFinished()
	err := w.follower.look()
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoRun
	} else if err != nil {
		return err
	}
	changed := w.recent.lines != lines
	switch {
	case finished:
		w.state = ended
	case w.recent.last == 0:
		w.state = waiting
	case before == stopped && !changed:
	case now.Sub(time.Unix(0, w.recent.last)) > quietFor && !w.hasRecorder(now):
		w.state = stopped
	default:
		w.state = running
	}

	w.now = w.recent.last
	if w.state == running {
		w.now = max(w.now, now.UnixNano())
	}
	due := (changed || w.state == running) && !now.Before(w.nextSummary)
	if due || w.state != before || w.summary == nil {
		began := time.Now()
		w.summary = w.recent.summarize(w.now)
		w.nextSummary = now.Add(min(restFactor*time.Since(began), longestRest))
	}
	return nil
}

func (w *Watcher) isFinished() bool {
	finished := false
	_ = saved.ReadText(w.dir, layout.FileSummary, func(text string) error { // One that cannot be read tells nothing.
		finished = !gjson.Get(text, "running").Bool()
		return nil
	})
	return finished
}

// hasRecorder reports whether a process holds the folder's lock. Trying the lock could
// turn away a run that is just starting, so it is done only when the trace has gone
// quiet, and not again once it was free.
func (w *Watcher) hasRecorder(now time.Time) bool {
	lock := flock.New(filepath.Join(w.dir, layout.FileLock), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if err != nil { // The trace was copied here, or is written by something else.
		return now.Sub(time.Unix(0, w.recent.last)) < window
	}
	_ = lock.Unlock()
	return !free
}
