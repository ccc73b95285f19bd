package table_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/table"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestARowOfTotalsIsDroppedOnlyIfItAddsUp(t *testing.T) {
	run, err := table.Read("Stage,MS\nWalk,1\nwire,2\nTotal,3\n")
	testkit.Must(t, err)
	testkit.Equal(t, []time.Duration{run.Rows.Wall(), run.Rows.Stage(work.Walk)},
		[]time.Duration{3 * time.Millisecond, time.Millisecond})

	for text, cause := range map[string]string{
		"stage,ms\nwalk,1\ntotal,3\n": "not the sum",
		"stage,ms\nwalk,1\nwalk,3\n":  "comes twice",
		"stage,ms\nwire.dns,1\n":      "no wire row",
		"stage,ms\n":                  "no rows",
		"t_s,in_flight\n2,1\n1,0\n":   "goes backwards",
		"t_s,in_flight\n1e9,1\n":      "limit of 100 days",
		"t_s,in_flight\n1.5,0.5\n":    "not a whole number",
	} {
		_, err := table.Read(text)
		testkit.Has(t, fmt.Sprint(err), cause)
	}
}

// A row must not keep its cells: only its step, of 16 bytes, stays.
func TestALongOccupancyTableKeepsOnlyItsSteps(t *testing.T) {
	allocated := func(rows int) int {
		var text strings.Builder
		text.WriteString("t_s,in_flight\n")
		for i := range rows {
			fmt.Fprintf(&text, "%d.5,%d\n", i, i%3)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run, err := table.Read(text.String())
		runtime.ReadMemStats(&after)
		testkit.Must(t, err)
		testkit.Equal(t, []int{len(run.Occupancy), run.Occupancy.Peak()}, []int{rows, 2})
		return int(after.TotalAlloc - before.TotalAlloc)
	}
	const rows = 20_000
	if perRow := (allocated(2*rows) - allocated(rows)) / rows; perRow > 64 {
		t.Errorf("each further row allocated %d bytes", perRow)
	}
}
