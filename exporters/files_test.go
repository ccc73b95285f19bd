package exporters_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

func TestPackListsItsFilesOnlyIfAsked(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), "CANARY/a", strings.Repeat("x", 100), "z", "12345", "dist/b", "")
	tree, err := otelpack.Walk(t.Context(), root)
	testkit.Must(t, err)
	collector := testkit.NewCollector(t)
	asked, other := testkit.NewAgent(t, forwardTo(t, collector.URL), exporters.WithContent()), testkit.NewAgent(t)
	for _, size := range []int64{0, 50} {
		_, err = otelpack.Pack(t.Context(), io.Discard, tree, otelpack.WithTracerProvider(asked.Traces),
			otelpack.WithCap(size), otelpack.WithFileList())
		testkit.Must(t, err)
	}
	_, err = otelpack.Pack(t.Context(), io.Discard, tree, otelpack.WithTracerProvider(other.Traces))
	testkit.Must(t, err)

	run := asked.Finish()
	testkit.Equal(t, run.Text("files.csv"), `path,bytes,packed_bytes,status,reason
CANARY/a,100,50,cut,
dist/,,0,skipped,built-in: dist/
z,5,0,over_cap,
`)
	testkit.Has(t, run.Text("report.txt"), "took the cap CANARY/")
	testkit.Equal(t, len(collector.Spans()), 2)
	testkit.Lacks(t, run.Text("trace.jsonl")+collector.Text(), "CANARY")
	_, err = os.Stat(filepath.Join(other.Finish().Dir, "files.csv"))
	testkit.ErrorIs(t, err, os.ErrNotExist)
}

func TestAnAgentsOwnPackerListsItsFiles(t *testing.T) {
	agent := testkit.NewAgent(t)
	_, span := otelpack.Start(t.Context(), otelpack.StagePack, otelpack.WithTracerProvider(agent.Traces))
	span.AddFiles(otelpack.PackedFile{File: otelpack.File{Path: "src/b.go", Size: 900}})
	span.AddFiles(otelpack.PackedFile{File: otelpack.File{Path: "src/a.go", Size: 70}, PackedBytes: 70})
	span.End()
	run := agent.Finish()
	testkit.Equal(t, run.Text("files.csv"),
		"path,bytes,packed_bytes,status,reason\nsrc/a.go,70,70,packed,\nsrc/b.go,900,0,over_cap,\n")
	testkit.Lacks(t, run.Text("trace.jsonl"), "a.go")
}
