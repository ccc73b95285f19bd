package terminal

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/stagebar/stagebar/internal/testkit"
)

func newTerminal(t *testing.T) (keyboard, input *os.File) {
	keyboard, input, err := pty.Open()
	testkit.Must(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), input.Close() })
	return keyboard, input
}

func makeRaw(t *testing.T, input *os.File) (restore func()) {
	state, err := term.MakeRaw(int(input.Fd()))
	testkit.Must(t, err)
	return func() { testkit.Must(t, term.Restore(int(input.Fd()), state)) }
}

func TestRawModeCountsOnlyIfTheCommandSetIt(t *testing.T) {
	_, input := newTerminal(t)
	restore := makeRaw(t, input)
	device := open(input)
	defer device.close()
	if device.awaitsInput() {
		t.Error("a terminal that was raw from the start counts as a wait")
	}
	restore()
	if device.awaitsInput() {
		t.Error("a terminal in its usual mode counts as a wait")
	}
	makeRaw(t, input)
	if !device.awaitsInput() {
		t.Error("a terminal that the command made raw does not count as a wait")
	}
}

func TestAReaderIsSeenAndLosesNothing(t *testing.T) {
	keyboard, input := newTerminal(t)
	device := open(input)
	defer device.close()

	// What is typed ahead stays there through any number of looks.
	_, _ = io.WriteString(keyboard, "first\n")
	for range 100 {
		if device.awaitsInput() {
			t.Fatal("a wait is seen before anything reads")
		}
	}
	var out strings.Builder
	reader := exec.Command("head", "-n", "2")
	reader.Stdin, reader.Stdout = input, &out
	testkit.Must(t, reader.Start())
	testkit.Eventually(t, "the read", device.awaitsInput)
	_, _ = io.WriteString(keyboard, "second\n")
	testkit.Must(t, reader.Wait())
	testkit.Equal(t, out.String(), "first\nsecond\n")
	if device.awaitsInput() {
		t.Error("a wait is seen after the reader has ended")
	}
}

func TestAStretchLastsToTheEnd(t *testing.T) {
	_, input := newTerminal(t)
	var stretches []Stretch
	testkit.Eventually(t, "a look at the terminal", func() bool {
		stop := Watch(input).Stop
		defer makeRaw(t, input)()
		time.Sleep(2 * interval)
		stretches = stop()
		return len(stretches) > 0
	})
	testkit.Equal(t, len(stretches), 1)
	if s := stretches[0]; !s.End.After(s.Start) {
		t.Errorf("the stretch lasts from %v to %v", s.Start, s.End)
	}
	testkit.Equal(t, Watch(strings.NewReader("")).Stop(), nil)
}
