//go:build unix

package keeper

import (
	"os/exec"
	"syscall"
)

// detach gives the process a session of its own, so that neither Ctrl-C nor the terminal's end reaches it.
func detach(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return nil
}
