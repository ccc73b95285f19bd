package exporters_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// A limit on the size of files fails a write half-way, as a full disk does.
func TestAFullDiskIsCountedAndTearsNoLine(t *testing.T) {
	var limit syscall.Rlimit
	testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	said, agent := handled(t), testkit.NewAgent(t)
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	emit(agent.Tracer, 20_000)
	err := agent.Exporter.Shutdown(t.Context())
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	testkit.Has(t, fmt.Sprint(err), "did not reach trace.jsonl", "file too large")
	testkit.Equal(t, len(said()), 1)
	written := 0
	for line := range strings.Lines(agent.Text("trace.jsonl")) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of %d bytes is not JSON, and ends in %q", len(line), line[max(len(line)-80, 0):])
		}
		written += strings.Count(line, `"spanId"`)
	}
	testkit.Equal(t, agent.Summary("[spans,lost.local]"), fmt.Sprintf("[20000,%d]", 20_000-written))
}
