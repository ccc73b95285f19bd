package exporters_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

func runsAt(t *testing.T, pattern ...string) (runs []testkit.Folder) {
	paths, err := filepath.Glob(filepath.Join(append(pattern, "summary.json")...))
	testkit.Must(t, err)
	for _, path := range paths {
		runs = append(runs, testkit.Folder{T: t, Dir: filepath.Dir(path)})
	}
	return runs
}

func spanCounts(runs []testkit.Folder) (counts []string) {
	for _, run := range runs {
		counts = append(counts, run.Summary("spans"))
	}
	return counts
}

func TestAnEarlierRunMovesAndOtherFilesStay(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), "notes.txt", "mine")
	for spans := range 3 {
		agent := testkit.NewAgentIn(t, dir)
		emit(agent.Tracer, spans)
		testkit.Equal(t, agent.Finish().Summary("spans"), fmt.Sprint(spans))
	}
	testkit.Equal(t, spanCounts(runsAt(t, dir, "earlier", "*")), []string{"0", "1"})
	testkit.Equal(t, testkit.Read(t, dir, "notes.txt"), "mine")
}

func TestAFileThatIsNotOursIsNeverTouched(t *testing.T) {
	for name, content := range map[string]string{
		"summary.json": `{"coverage": 80}`, "report.txt": "wall of text", "trace.jsonl": `{"resourceSpans":[]}`,
		"pack_graph.csv": "stage,ms,bytes\nwalk_pack,1,2\n", "occupancy.csv": "t_s,in_flight\n0,1\n",
	} {
		said := handled(t)
		agent := testkit.NewAgentIn(t, testkit.Write(t, t.TempDir(), name, content))
		emit(agent.Tracer, 1)
		testkit.Equal(t, agent.Finish().Text(name), content)
		testkit.Equal(t, spanCounts(runsAt(t, agent.Dir, "run-*")), []string{"1"})
		testkit.Has(t, fmt.Sprint(said()), name+" was not written by stagebar")
	}
}

func TestNeighboursKeepSeparateRuns(t *testing.T) {
	said, first := handled(t), testkit.NewAgent(t)
	second := testkit.NewAgentIn(t, first.Dir)
	emit(first.Tracer, 1)
	emit(second.Tracer, 2)
	second.Finish()
	testkit.Equal(t, first.Finish().Summary("spans"), "1")
	testkit.Equal(t, spanCounts(runsAt(t, first.Dir, "run-*")), []string{"2"})
	testkit.Has(t, fmt.Sprint(said()), "another process is writing it")
}

func TestARemovedFolderIsMadeAgainWhole(t *testing.T) {
	said, agent := handled(t), testkit.NewAgent(t)
	emit(agent.Tracer, 5)
	testkit.Must(t, agent.Exporter.ForceFlush(t.Context()))
	testkit.Must(t, os.RemoveAll(agent.Dir))
	emit(agent.Tracer, 2)
	testkit.Must(t, agent.Exporter.ForceFlush(t.Context()))
	testkit.Must(t, os.RemoveAll(agent.Dir))
	testkit.Must(t, agent.Exporter.Shutdown(t.Context()))
	testkit.Equal(t, []any{agent.Summary("[spans,lost.local]"), len(said())}, []any{"[7,0]", 0})
	testkit.Equal(t, strings.Count(agent.Text("trace.jsonl"), `"spanId"`), 7)
}

func TestALongRunRollsBetweenTurns(t *testing.T) {
	agent := testkit.NewAgent(t, exporters.WithSpanLimit(100))
	for range 40 {
		ctx, turn := agent.Tracer.Start(t.Context(), "turn")
		for range 6 {
			_, span := agent.Tracer.Start(ctx, "step")
			span.End()
		}
		turn.End()
	}
	testkit.Equal(t, agent.Finish().Summary("spans"), "70")
	testkit.Has(t, agent.Text("report.txt"), "only the last part of a long run")
	testkit.Equal(t, spanCounts(runsAt(t, agent.Dir, "earlier", "*")), []string{"105", "105"})
}

func TestATurnThatNeverEndsStillRolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := testkit.NewAgent(t, exporters.WithSpanLimit(100))
		ctx, session := agent.Tracer.Start(t.Context(), "session")
		for range 150 {
			_, span := otelpack.Start(ctx, otelpack.StagePack, otelpack.WithTracerProvider(agent.Traces))
			time.Sleep(time.Millisecond)
			span.End()
		}
		session.End()
		testkit.Equal(t, spanCounts(runsAt(t, agent.Finish().Dir, "earlier", "*")), []string{"110"})
		// The session's earlier time is in the earlier run, and no gap in this one.
		testkit.Equal(t, agent.Summary("[spans,wall_ms,stages.pack.ms]"), "[41,40,40]")
	})
}

func TestTheDiskIsBounded(t *testing.T) {
	const limit = 1 << 20
	dir := testkit.Write(t, t.TempDir(), "earlier/mine/trace.jsonl", "")
	agent := testkit.NewAgentIn(t, dir, exporters.WithDiskLimit(limit))
	emit(agent.Tracer, 30_000)
	var size int64
	testkit.Must(t, fs.WalkDir(os.DirFS(agent.Finish().Dir), ".", func(_ string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		size += info.Size()
		return err
	}))
	if kept := len(runsAt(t, agent.Dir, "earlier", "*")); size > limit || kept == 0 {
		t.Errorf("the folder has %d bytes and %d earlier runs", size, kept)
	}
	testkit.Equal(t, agent.Text("earlier/mine/trace.jsonl"), "")
}
