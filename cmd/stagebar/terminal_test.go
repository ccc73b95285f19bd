//go:build unix

package main

import (
	"context"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestCtrlZSuspendsTheJobOnceAndFgResumesIt(t *testing.T) {
	for name, stopped := range map[string]string{
		"the keyboard stops the group":       "0",
		"a program in raw mode stops itself": "$$",
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			// The agent outlives the resume, so that a second stop would show.
			agent := "kill -TSTP " + stopped + "; sleep 0.5; exit 7"
			const script = `"$0" run -- sh -c "$1"; echo "suspended $?"; fg; echo "ended $?"`
			bash := exec.CommandContext(ctx, "bash", "-mc", script, self, agent)
			template := newShell(t).command()
			bash.Dir, bash.Env = template.Dir, template.Env

			terminal, err := pty.Start(bash)
			testkit.Must(t, err)
			defer terminal.Close()
			screen, _ := io.ReadAll(terminal) // A terminal ends with an error.
			testkit.Must(t, bash.Wait())
			testkit.Has(t, string(screen), "Stopped", "ended 7")
		})
	}
}
