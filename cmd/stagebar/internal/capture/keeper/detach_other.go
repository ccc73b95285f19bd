//go:build !unix

package keeper

import (
	"errors"
	"os/exec"
)

// detach fails, as a socket cannot be handed to a child here.
func detach(*exec.Cmd) error { return errors.ErrUnsupported }
