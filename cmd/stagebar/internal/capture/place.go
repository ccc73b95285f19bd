package capture

import (
	"os/exec"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
)

// MoveTo has the commands that follow run in a copy of the repository, or in place if that is nil.
func (c *Child) MoveTo(copied *replica.Copy) { c.copied = copied }

// folder returns the command's working folder.
func (c *Child) folder() string {
	if c.copied == nil {
		return "."
	}
	return c.copied.Dir
}

// move starts cmd in the copy. A path in an argument, or in a variable such as PYTHONPATH or
// GIT_DIR, would lead it back to the original, so those are moved too.
func (c *Child) move(cmd *exec.Cmd) {
	if c.copied == nil {
		return
	}
	env := cmd.Environ()
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		env[i] = name + "=" + c.copied.Map(value)
	}
	env = append(env, "PWD="+c.copied.Dir)
	cmd.Dir, cmd.Path, cmd.Env = c.copied.Dir, c.copied.Map(cmd.Path), env
	for i, arg := range cmd.Args {
		cmd.Args[i] = c.copied.Map(arg)
	}
}

// Took returns the wall time of the latest measured pass.
func (s *Session) Took() time.Duration {
	pass := s.pass.Load()
	return pass.end.Sub(pass.start)
}
