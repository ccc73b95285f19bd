//go:build agents && linux

package agents

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// meter runs the agent with no telemetry, and notes stagebar's own CPU time before and
// after it, in hundredths of a second.
const meter = `unset OTEL_EXPORTER_OTLP_ENDPOINT
cpu() { cut -d " " -f 14,15 /proc/$PPID/stat; }
cpu > ../cpu; "$@" && cpu >> ../cpu`

// BenchmarkWatching runs each agent bare and with its processes followed, in turns. It
// reports the ratio of their median times, and the share of a core that stagebar took.
func BenchmarkWatching(b *testing.B) {
	for _, a := range agents {
		b.Run(a.name, func(b *testing.B) {
			s := newStage(b, a)
			s.start(s.commandLine()...) // Its first start in a home is slower.
			var bare, watched []float64
			var cpu, wall float64
			for b.Loop() {
				began := time.Now()
				s.start(s.commandLine()...)
				bare = append(bare, float64(time.Since(began).Milliseconds()))

				run, _ := s.measure(append([]string{"--no-presets", "--", "sh", "-c", meter, "sh"}, s.commandLine()...)...)
				watched = append(watched, gjson.Parse(run.Summary("wall_ms")).Num)
				var userBefore, systemBefore, user, system float64
				_, err := fmt.Sscan(testkit.Read(b, s.root, "cpu"), &userBefore, &systemBefore, &user, &system)
				testkit.Must(b, err)
				cpu, wall = cpu+10*(user+system-userBefore-systemBefore), wall+watched[len(watched)-1]
			}
			slices.Sort(bare)
			slices.Sort(watched)
			b.ReportMetric(bare[len(bare)/2], "bare-ms")
			b.ReportMetric(watched[len(watched)/2]/bare[len(bare)/2], "x-bare")
			b.ReportMetric(100*cpu/wall, "%core")
		})
	}
}
