// Package terminal tells when a command is ready for a person's input: when it holds
// its terminal in raw mode, as a full-screen agent does, or is reading a line from it.
//
// The command's input goes into [Watch], and the stretches of that kind come out. It
// only asks the terminal for its state, and takes none of what is typed.
package terminal

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/stagebar/stagebar/internal/instrument/clock"
)

// interval is the time between two looks. A person's pauses are far longer.
const interval = 50 * time.Millisecond

// Stretch is a time in which the command was ready for input.
type Stretch struct{ Start, End time.Time }

// Watcher looks at a terminal until it is stopped. A nil one sees nothing.
type Watcher struct {
	done    chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex
	stretches []Stretch
	isReady   bool // the last stretch goes on
}

// Watch returns nil if input is no terminal. It is to be called before the command starts.
func Watch(input io.Reader) *Watcher {
	file, isFile := input.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	w, device := &Watcher{done: make(chan struct{})}, open(file)
	w.running.Go(func() {
		defer device.close()
		w.follow(device)
	})
	return w
}

func (w *Watcher) follow(device *device) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for last := clock.Now(); ; {
		select {
		case <-w.done:
			return
		case <-ticker.C:
		}
		now := clock.Now()
		w.note(device.awaitsInput(), last.Add(now.Sub(last)/2))
		last = now
	}
}

// note takes the state of the terminal, and when it came about if it is new.
func (w *Watcher) note(isReady bool, since time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case isReady && !w.isReady:
		w.stretches = append(w.stretches, Stretch{Start: since})
	case w.isReady && !isReady:
		w.stretches[len(w.stretches)-1].End = since
	}
	w.isReady = isReady
}

// SoFar returns what was seen. A stretch that goes on ends now.
func (w *Watcher) SoFar() []Stretch {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isReady {
		w.stretches[len(w.stretches)-1].End = clock.Now()
	}
	return slices.Clone(w.stretches)
}

// Stop returns all that was seen.
func (w *Watcher) Stop() []Stretch {
	if w != nil {
		close(w.done)
		w.running.Wait()
	}
	return w.SoFar()
}
