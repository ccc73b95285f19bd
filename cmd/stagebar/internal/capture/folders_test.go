package capture

import (
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

func TestOnlyALongSearchLeadsToALookAtTheTree(t *testing.T) {
	second := processes.Period{Start: time.Unix(0, 0), End: time.Unix(1, 0)}
	for name, want := range map[string]bool{"git status": true, "du": true, "git push": false, "make": false} {
		if got := searchedLong([]processes.Run{{Name: name, Period: second}}, nil); got != want {
			t.Errorf("after a second of the program %s: got %v, want %v", name, got, want)
		}
	}
	for name, want := range map[string]bool{"Grep": true, "WebSearch": false, "list_issues": false} {
		tool := &span.Span{Name: name, Kind: work.ToolCall, Stage: dialect.ToolStage(name), End: int64(time.Second)}
		if got := searchedLong(nil, []*span.Span{tool}); got != want {
			t.Errorf("after a second of the tool %s: got %v, want %v", name, got, want)
		}
	}
}
