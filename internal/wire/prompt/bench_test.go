package prompt_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/prompt"
)

// BenchmarkWeigh splits, hashes and compares a request of 450 kB, whose tool
// results are this package's own source.
func BenchmarkWeigh(b *testing.B) {
	files, err := filepath.Glob("*.go")
	testkit.Must(b, err)
	const property = `"path":{"type":"string","description":"The file to work on"}`
	tool := `{"name":"read","description":"` + strings.Repeat("Reads a file. ", 60) + `",` +
		`"input_schema":{"properties":{` + strings.Repeat(property+",", 7) + property + `}}}`
	tools, system := strings.Join(slices.Repeat([]string{tool}, 24), ","), strings.Repeat("Work carefully. ", 1000)
	body := []byte(`{"tools":[` + tools + `],"system":"` + system + `","messages":[`)
	for i := 0; len(body) < 450_000; i++ {
		source, _ := json.Marshal(testkit.Read(b, files[i%len(files)]))
		body = fmt.Appendf(body,
			`{"role":"assistant","content":[{"type":"tool_use","id":"%d","name":"read","input":{"path":"a.go"}}]},`+
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"%[1]d","content":%s}]},`, i, source)
	}
	body = append(body, `{"role":"user","content":"go on"}]}`...)

	var history prompt.History
	var q modelapi.Request
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		q.Read(modelapi.Anthropic, "", body)
		if history.Weigh(&q, trace.SpanID{1}, time.Time{}, nil) == nil {
			b.Fatal("the request was not weighed")
		}
	}
}
