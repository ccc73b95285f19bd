// Package terminal tells when a command is ready for a person's input: when it holds
// its terminal in raw mode, as a full-screen agent does, or is reading a line from it.
//
// The command's input goes into [Watch], and the stretches of that kind come out. It
// only asks the terminal for its state, and takes none of what is typed.
package terminal

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/stagebar/stagebar/internal/clock"
)

// interval is the time between two looks. A person's pauses are far longer.
const interval = 50 * time.Millisecond

// Stretch is a time in which the command was ready for input.
type Stretch struct{ Start, End time.Time }

// Watch looks at the terminal until stop is called, which returns what it saw. If
// input is no terminal, that is nothing. It is to be called before the command starts.
func Watch(input io.Reader) (stop func() []Stretch) {
	file, isFile := input.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return func() []Stretch { return nil }
	}
	device := open(file)
	done, result := make(chan struct{}), make(chan []Stretch)
	go func() {
		defer device.close()
		result <- follow(device, done)
	}()
	return func() []Stretch {
		close(done)
		return <-result
	}
}

func follow(device *device, done <-chan struct{}) (stretches []Stretch) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	last, wasReady := clock.Now(), false
	for {
		select {
		case <-done:
			if wasReady {
				stretches[len(stretches)-1].End = clock.Now()
			}
			return stretches
		case <-ticker.C:
		}
		now, ready := clock.Now(), device.awaitsInput()
		changed := last.Add(now.Sub(last) / 2)
		switch {
		case ready && !wasReady:
			stretches = append(stretches, Stretch{Start: changed})
		case wasReady && !ready:
			stretches[len(stretches)-1].End = changed
		}
		last, wasReady = now, ready
	}
}
