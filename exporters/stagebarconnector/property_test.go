package stagebarconnector_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/exporters/stagebarconnector"
	"github.com/stagebar/stagebar/internal/testkit"
)

// randomTurn makes a tree of calls, stages and plain spans. They overlap, outlive
// their parents, and now and then have lost them.
func randomTurn(r *rand.Rand, trace int) []drawn {
	kinds := []string{
		"chat big", "chat small", "execute_tool test", "execute_tool read", "invoke_agent helper",
		"walk", "wait", "index", "db.query",
	}
	begin := r.IntN(5000)
	spans := []drawn{{trace, 1, 0, begin, begin + 1 + r.IntN(3000), "turn"}}
	for id := 2; id < 3+r.IntN(25); id++ {
		parent := spans[r.IntN(len(spans))]
		start := parent.start + r.IntN(parent.end-parent.start+1)
		child := drawn{trace, id, parent.id, start, start + r.IntN(parent.end-start+50), kinds[r.IntN(len(kinds))]}
		if id == 2 { // Without a call or a stage, it would be no turn.
			child.name = kinds[0]
		}
		if r.IntN(15) == 0 {
			child.parent = 255
		}
		spans = append(spans, child)
	}
	return spans[r.IntN(8)/7:] // One in eight has lost its root.
}

// The connector's totals are the sum of what the real command reports for each turn.
func TestTotalsEqualTheSumOfTheReports(t *testing.T) {
	const turns = 60
	dir := t.TempDir()
	run := func(program string, args ...string) {
		if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	command, input, out := filepath.Join(dir, "stagebar.exe"), filepath.Join(dir, "spans.json"), filepath.Join(dir, "out")
	run("go", "-C", testkit.Root(), "build", "-o", command, "./cmd/stagebar")

	random := rand.New(rand.NewPCG(18, 1))
	var spans []drawn
	for trace := 1; trace <= turns; trace++ {
		spans = append(spans, randomTurn(random, trace)...)
	}
	data, err := (&ptrace.JSONMarshaler{}).MarshalTraces(toTraces("a", spans...))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(input, data, 0o666))

	want := map[string]int{}
	var wall, active, peaks float64
	for trace := 1; trace <= turns; trace++ {
		folder := testkit.Folder{T: t, Dir: fmt.Sprint(out, trace)}
		run(command, "report", input, "--trace", drawn{trace: trace}.traceID().String(), "--out", folder.Dir)
		for _, row := range folder.Table("owners.csv") {
			if micros := int(math.Round(number(t, row["ms"]) * 1000)); micros > 0 {
				want["a "+row["stage"]+" "+row["owner"]] += micros
			}
		}
		wall += number(t, folder.Summary("wall_ms"))
		active += number(t, folder.Summary("active_ms"))
		peaks += number(t, folder.Summary("occupancy.peak"))
	}

	// The spans come shuffled, in pieces, from several goroutines.
	r := start(t, func(c *stagebarconnector.Config) { c.WaitAfterRoot = c.MaxSilence }) // however slow the machine is
	random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
	var senders sync.WaitGroup
	for piece := range slices.Chunk(spans, 37) {
		senders.Go(func() { r.send("a", piece...) })
	}
	senders.Wait()
	r.stop()

	testkit.Equal(t, r.owned(), want)
	total := 0
	for _, micros := range r.owned() {
		total += micros
	}
	duration := r.histogram("a", "stagebar.turn.duration")
	testkit.Equal(t,
		[]float64{
			float64(total), math.Round(duration.Sum() * 1e6), float64(duration.Count()),
			r.histogram("a", "stagebar.turn.occupancy").Sum(),
		},
		[]float64{math.Round(wall * 1000), math.Round(active * 1000), turns, peaks})
}

func number(t *testing.T, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	testkit.Must(t, err)
	return n
}
