//go:build unix

package capture

import (
	"errors"
	"os"
	"os/exec"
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

// wait returns the command's exit status, as a shell gives it.
//
// A program in raw mode answers Ctrl-Z by stopping only itself, while the shell
// waits for us. So if the command stays stopped while we run, we stop too.
func wait(cmd *exec.Cmd) int {
	for stopped := false; ; {
		options := unix.WUNTRACED | unix.WCONTINUED
		if stopped {
			time.Sleep(50 * time.Millisecond) // The keyboard may be stopping us both.
			options |= unix.WNOHANG
		}
		var status unix.WaitStatus
		switch changed, err := unix.Wait4(cmd.Process.Pid, &status, options, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 1
		case changed == 0:
			stopped = false
			_ = unix.Kill(os.Getpid(), unix.SIGTSTP)
		case status.Signaled():
			return 128 + int(status.Signal())
		case status.Exited():
			return status.ExitStatus()
		default:
			stopped = status.Stopped() && inForeground()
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
