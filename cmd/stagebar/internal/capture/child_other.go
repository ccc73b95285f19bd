//go:build !unix

package capture

import (
	"os"
	"os/exec"
)

var passedSignals = []os.Signal{os.Interrupt}

// childGotItToo is always true: a console gives Ctrl-C to every process on it.
func childGotItToo(os.Signal) bool { return true }

func wait(cmd *exec.Cmd) int {
	_ = cmd.Wait() // The state says how it ended.
	return cmd.ProcessState.ExitCode()
}
