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
)

// Child is a command that keeps our terminal, input, output and signals.
type Child struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	signals        chan os.Signal
}

// Exit is how a command ended.
type Exit struct {
	Code        int  // as a shell gives it: 128 plus the signal, 127 if not found
	Interrupted bool // it was told to stop, and did not end well
	Stop        bool // it was told to stop, so no pass should follow
}

// NewChild catches signals from now on, so that we outlive the command and can report.
func NewChild(args []string, stdin io.Reader, stdout, stderr io.Writer) *Child {
	c := &Child{args, stdin, stdout, stderr, make(chan os.Signal, 8)}
	for _, s := range passedSignals {
		if !signal.Ignored(s) { // Under nohup, the child should ignore it too.
			signal.Notify(c.signals, s)
		}
	}
	return c
}

// Check returns an error if the command cannot be found or run.
func (c *Child) Check() (Exit, error) {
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
func (c *Child) name() string { return filepath.Base(c.args[0]) }

func (c *Child) run(env []string) (Exit, error) {
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, c.stdin, c.stdout, c.stderr
	if err := cmd.Start(); err != nil {
		return failedStart(err), err
	}
	ended := make(chan int)
	go func() { ended <- wait(cmd) }()
	var exit Exit
	for running := true; running; {
		select {
		case s := <-c.signals:
			exit.Stop = exit.Stop || s == os.Interrupt || s == syscall.SIGTERM || s == syscall.SIGHUP
			if !childGotItToo(s) {
				_ = cmd.Process.Signal(s) // It may just have ended.
			}
		case exit.Code = <-ended:
			running = false
		}
	}
	_ = cmd.Process.Release()
	exit.Interrupted = exit.Stop && exit.Code != 0
	return exit, nil
}
