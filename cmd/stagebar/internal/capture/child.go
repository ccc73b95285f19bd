package capture

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
)

// Child is a command that keeps our terminal, input, output and signals.
type Child struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	signals        chan os.Signal
	copied         *replica.Copy // where it runs, or nil for in place
}

// Exit is how a command ended.
type Exit struct {
	Code        int  // as a shell gives it: 128 plus the signal, 127 if not found
	Interrupted bool // it was told to stop, and did not end well
	Stop        bool // it was told to stop, so no pass should follow
	// CtrlC says that we got SIGINT, and that no command lived on to handle it. See [RaiseInterrupt].
	CtrlC bool
}

// OK reports whether another pass may follow.
func (e Exit) OK() bool { return e.Code == 0 && !e.Stop }

const (
	// A shell gives this plus the signal as the status of a command that a signal ended.
	signalStatus = 128
	// The keyboard signals the command and us together, but we may hear of its death first.
	signalLag = 100 * time.Millisecond
)

// NewChild catches signals from now on, so that we outlive the command and can report. With no args
// there is no command, and a pass lasts until we are told to stop.
func NewChild(args []string, stdin io.Reader, stdout, stderr io.Writer) *Child {
	c := &Child{args, stdin, stdout, stderr, make(chan os.Signal, 8), nil}
	for _, s := range passedSignals {
		if !signal.Ignored(s) { // Under nohup, the child should ignore it too.
			signal.Notify(c.signals, s)
		}
	}
	// A write to a closed pipe, as with "2>&1 | head", then only fails.
	if !signal.Ignored(syscall.SIGPIPE) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	return c
}

// Check returns an error if the command cannot be found or run.
func (c *Child) Check() (Exit, error) {
	if c.isAbsent() {
		return Exit{}, nil
	}
	_, err := exec.LookPath(c.args[0])
	return failedStart(err), err
}

func failedStart(err error) Exit {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Exit{Code: 127}
	}
	return Exit{Code: 126}
}

// name leaves the arguments out, as they may hold a prompt or a key.
func (c *Child) name() string {
	if c.isAbsent() {
		return "proxy"
	}
	return filepath.Base(c.args[0])
}

func (c *Child) isAbsent() bool { return len(c.args) == 0 }

// Stopped returns the exit for a signal that came while no command was running, or else
// one that is OK. The next command would never get such a Ctrl-C, so it must not start.
func (c *Child) Stopped() Exit {
	for len(c.signals) > 0 {
		if s := <-c.signals; asksToStop(s) {
			return Exit{Code: signalStatus + int(s.(syscall.Signal)), Stop: true, CtrlC: s == os.Interrupt}
		}
	}
	return Exit{}
}

func asksToStop(s os.Signal) bool {
	return s == os.Interrupt || s == syscall.SIGTERM || s == syscall.SIGHUP
}

// Prepare runs a shell command with our own environment. It gets none of the input, and
// writes to standard error, so that the measured command keeps both streams to itself.
func (c *Child) Prepare(script string) (Exit, error) {
	cmd := shellCommand(script)
	cmd.Stdout, cmd.Stderr = c.stderr, c.stderr
	return c.supervise(cmd, watchers{})
}

func (c *Child) run(commandLine, env []string, w watchers) (Exit, error) {
	if c.isAbsent() {
		for s := range c.signals {
			if asksToStop(s) {
				return Exit{Stop: true}, nil
			}
		}
	}
	cmd := exec.Command(commandLine[0], commandLine[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, c.stdin, c.stdout, c.stderr
	return c.supervise(cmd, w)
}

// supervise runs cmd to its end, and passes it the signals that we get.
func (c *Child) supervise(cmd *exec.Cmd, w watchers) (Exit, error) {
	c.move(cmd)
	if err := cmd.Start(); err != nil {
		return failedStart(err), err
	}
	w.follow(cmd.Process.Pid)
	var exit Exit
	var gotInterrupt, diedOfInterrupt bool
	ended := make(chan struct{})
	var code int
	go func() {
		defer close(ended)
		code, diedOfInterrupt = wait(cmd, w.stood)
	}()
	note := func(s os.Signal) {
		exit.Stop, gotInterrupt = exit.Stop || asksToStop(s), gotInterrupt || s == os.Interrupt
	}
	for running := true; running; {
		select {
		case s := <-c.signals:
			note(s)
			if !childGotItToo(s) {
				_ = cmd.Process.Signal(s) // It may just have ended.
			}
		case <-ended:
			running = false
		}
	}
	if diedOfInterrupt && !gotInterrupt {
		select {
		case s := <-c.signals:
			note(s)
		case <-time.After(signalLag):
		}
	}
	_ = cmd.Process.Release()
	exit.Code, exit.Interrupted, exit.CtrlC = code, exit.Stop && code != 0, gotInterrupt && diedOfInterrupt
	return exit, nil
}
