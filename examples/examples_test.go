package examples

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestExamples(t *testing.T) {
	testkit.Isolate()
	bin := t.TempDir()
	build := exec.Command("go", "build", "-o", bin, "./serial", "./overlap", "./existing")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, c := range map[string]struct{ inFlight, says string }{
		"serial":   {"1,0,1,0,1,0,1,0", "overlap tool_search and tool_fetch"},
		"overlap":  {"1,0,1,2,1,0,1,0", "keep this shape"},
		"existing": {"1,0", "85 B, 1 file"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(filepath.Join(bin, name))
			cmd.Dir = testkit.Write(t, t.TempDir(), "main.go", "package main\n")
			out, err := cmd.Output()
			testkit.Must(t, err)
			testkit.Has(t, string(out), c.says)
			run := testkit.Folder{T: t, Dir: filepath.Join(cmd.Dir, "stagebar-out")}
			testkit.Equal(t, strings.Join(run.Table("occupancy.csv").Column("in_flight"), ","), c.inFlight)
		})
	}
}
