package main

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func goTool(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"-C", testkit.Root()}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestDependencyRules(t *testing.T) {
	t.Parallel()
	heavy := []string{
		"spf13/", "gonum.org/", "tiktoken", "vbauerster/", "golang.org/x/perf", "stagebar/cmd/", "stagebar/internal/mock",
		"analysis/whatif", "runfolder/sheet", "sqlite", "yaml",
	}
	testkit.Has(t, goTool(t, "list", "-deps", "./cmd/stagebar"), append(heavy, "otel/sdk")...)
	testkit.Lacks(t, goTool(t, "list", "-deps", "./exporters"), heavy...)
	deps := goTool(t, "list", "-deps", "./otelocc", "./otelpack")
	testkit.Lacks(t, deps, append(heavy, "otel/sdk", "collector/pdata", "grpc")...)
}

// The two programs in testdata/import differ only in that the second records with stagebar.
func TestTheImportStaysLight(t *testing.T) {
	t.Parallel()
	weigh := func(program string) (modules int, megabytes float64) {
		binary := filepath.Join(t.TempDir(), program)
		goTool(t, "build", "-o", binary, "./cmd/stagebar/testdata/import/"+program)
		return len(must(buildinfo.ReadFile(binary)).Deps), float64(must(os.Stat(binary)).Size()) / 1e6
	}
	modules, size := weigh("without")
	moreModules, largerSize := weigh("with")
	added, grown := moreModules-modules+1, largerSize-size // Here stagebar is the main module, and not among them.
	t.Logf("the import adds %d modules and %.1f MB", added, grown)
	if added > 32 || grown > 9 {
		t.Errorf("the import adds %d modules and %.1f MB, and may add 32 and 9", added, grown)
	}
}
