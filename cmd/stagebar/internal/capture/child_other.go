//go:build !unix

package capture

import (
	"os"
	"os/exec"
	"time"
)

var passedSignals = []os.Signal{os.Interrupt}

// childGotItToo is always true: a console gives Ctrl-C to every process on it.
func childGotItToo(os.Signal) bool { return true }

func shellCommand(script string) *exec.Cmd { return exec.Command("cmd", "/C", script) }

// RaiseInterrupt does nothing, since a program cannot die of a signal here.
func RaiseInterrupt() {}

func notifyOfContinuing(chan<- os.Signal) {}

func wait(cmd *exec.Cmd, _ func(from, to time.Time)) (code int, diedOfInterrupt bool) {
	_ = cmd.Wait() // The state says how it ended.
	return cmd.ProcessState.ExitCode(), false
}
