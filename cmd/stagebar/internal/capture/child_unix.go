//go:build unix

package capture

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var passedSignals = []os.Signal{
	syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
}

// childGotItToo reports whether the signal can have come from the keyboard, which
// signals the whole foreground group. Many agents take a second Ctrl-C for "quit".
func childGotItToo(s os.Signal) bool {
	return (s == syscall.SIGINT || s == syscall.SIGQUIT) && inForeground()
}

func shellCommand(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

// RaiseInterrupt ends this program by SIGINT. A shell goes on with its loop after a
// Ctrl-C unless the command died of it, and an exit status of 130 is not the same.
func RaiseInterrupt() {
	signal.Reset(os.Interrupt)
	_ = unix.Kill(os.Getpid(), unix.SIGINT) // If it fails, the caller exits with 130.
	time.Sleep(time.Second)                 // The signal may go to another thread.
}

func notifyOfContinuing(signals chan<- os.Signal) { signal.Notify(signals, unix.SIGCONT) }

// wait returns the command's exit status, as a shell gives it. It tells stood of each stop that it sees.
//
// A program in raw mode answers Ctrl-Z by stopping only itself, while the shell
// waits for us. So if the command stays stopped while we run, we stop too.
func wait(cmd *exec.Cmd, stood func(from, to time.Time)) (code int, diedOfInterrupt bool) {
	var since time.Time
	for stopped := false; ; {
		options := unix.WUNTRACED | unix.WCONTINUED
		if stopped {
			time.Sleep(50 * time.Millisecond) // The keyboard may be stopping us both.
			options |= unix.WNOHANG
		}
		var status unix.WaitStatus
		changed, err := unix.Wait4(cmd.Process.Pid, &status, options, nil)
		if changed > 0 && !since.IsZero() {
			stood(since, time.Now())
			since = time.Time{}
		}
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 1, false
		case changed == 0:
			stopped = false
			_ = unix.Kill(os.Getpid(), unix.SIGTSTP)
		case status.Signaled():
			return signalStatus + int(status.Signal()), status.Signal() == unix.SIGINT
		case status.Exited():
			return status.ExitStatus(), false
		default:
			stopped = status.Stopped() && inForeground()
			if status.Stopped() {
				since = time.Now()
			}
		}
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}
