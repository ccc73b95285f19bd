package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// These tests pin what the commands print. After a change that is meant, run
//
//	go test ./cmd/stagebar -run Golden -update
//
// and read the difference.

// eachSample calls check with every trace in testdata, and with the released run folder.
func eachSample(t *testing.T, check func(t *testing.T, s shell, name, path string)) {
	for _, path := range append(must(filepath.Glob(testdata("traces", "*"))), testdata("format1")) {
		if name := filepath.Base(path); !strings.HasSuffix(name, ".truth.json") {
			t.Run(name, func(t *testing.T) { check(t, newShell(t), name, path) })
		}
	}
}

func TestGoldenReport(t *testing.T) {
	eachSample(t, func(t *testing.T, s shell, name, path string) {
		testkit.Golden(t, testdata("golden", "report", name+".txt"), s.ok("report", path))
	})
}

func TestGoldenWhatIf(t *testing.T) {
	eachSample(t, func(t *testing.T, s shell, name, path string) {
		testkit.Golden(t, testdata("golden", "whatif", name+".txt"), s.ok("whatif", path))
	})
}

func TestGoldenPageData(t *testing.T) {
	eachSample(t, func(t *testing.T, s shell, name, path string) {
		s.ok("report", path, "--html", "page.html")
		// The index has dates in the local zone, and the reports are the text's own.
		var rows strings.Builder
		for _, data := range testkit.PageData(t, testkit.Read(t, s.dir, "page.html")) {
			if strings.HasPrefix(data, `{"rows"`) {
				rows.WriteString(strings.ReplaceAll(data, `{"kind"`, "\n"+`{"kind"`))
			}
		}
		testkit.Golden(t, testdata("golden", "page", name+".json"), rows.String())
	})
}

func TestGoldenDiff(t *testing.T) {
	s := shell{t: t, dir: testdata()} // The sides are named by their paths.
	for name, args := range map[string][]string{
		"serial-parallel.txt": {"traces/ai6-serial.otlp.json", "traces/ai6-parallel.otlp.json"},
		"parallel-retry.md":   {"traces/ai7-parallel.otlp.json", "traces/ai7-retry.otlp.json", "--markdown"},
		"parallel-retry.json": {"traces/ai7-parallel.otlp.json", "traces/ai7-retry.otlp.json", "--json"},
		"passes.txt":          {"format1", "format1"},
	} {
		testkit.Golden(t, testdata("golden", "diff", name), s.ok(append([]string{"diff"}, args...)...))
	}
}
