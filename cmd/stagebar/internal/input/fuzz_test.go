package input_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/predictions"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/testkit"
)

// Whatever is read is either refused, or a run that is not empty and can be shown.
func fuzzLoad(f *testing.F) {
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := input.Load(t.Context(), []string{"-"},
			input.Options{Stdin: bytes.NewReader(data), Warn: func(string) {}}, nil)
		if err != nil {
			return
		}
		if run.Spans == 0 && !run.Bare || run.Rows.Wall() < 0 {
			t.Errorf("accepted %d spans with a wall time of %v", run.Spans, run.Rows.Wall())
		}
		var text bytes.Buffer
		testkit.Must(t, report.WriteFile(&text, run.Run))
		testkit.Lacks(t, text.String(), "\x1b", "\r", "\x00")
		testkit.Must(t, runfolder.WriteSummary(io.Discard, run.Run))
		testkit.Must(t, runfolder.Calls.Write(io.Discard, run.Run))
		testkit.Must(t, predictions.Text(io.Discard, run.Run, whatif.Levers(run.Timeline), 80))
	})
}

func FuzzTraces(f *testing.F) {
	paths, err := filepath.Glob("../../testdata/traces/*")
	testkit.Must(f, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testkit.Must(f, err)
		f.Add(data)
	}
	fuzzLoad(f)
}

func FuzzTables(f *testing.F) {
	f.Add([]byte("Title\nStage;MS;bytes\nwalk;1.104,5;750.000\n\nwire;2;\nwire.dns;1;0\n"))
	f.Add([]byte("t_s,in_flight\r\n0,1\r\n\"1,200.5\",0\r\n"))
	f.Add([]byte("pass,stage,ms,bytes\n1,a,1,1\n2,a,2,\n"))
	fuzzLoad(f)
}
