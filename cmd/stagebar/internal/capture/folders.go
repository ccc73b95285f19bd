package capture

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/worktree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	// The working tree is looked at once git and searches have taken this long in a pass.
	longSearch = 100 * time.Millisecond
	// longestLook is how long the report may wait for that.
	longestLook = 3 * time.Second
)

// searchedLong reports whether a pass's searches took long enough to look for a cause.
func searchedLong(runs []processes.Run, spans []*span.Span) bool {
	var total time.Duration
	for _, run := range runs {
		if !run.Helper && work.IsSearchProgram(run.Name) {
			total += run.Length()
		}
	}
	for _, s := range spans {
		if s.Kind == work.ToolCall && work.IsSearchTool(s.Stage) {
			total += time.Duration(s.Closes() - s.Start)
		}
	}
	return total >= longSearch
}

// AddLargeFolders records the folders that may have made git or a search slow. It comes
// after the last pass, so that it warms no cache for one.
func (s *Session) AddLargeFolders(ctx context.Context) {
	if !s.evidence.searched {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	pass, traces := s.pass.Load(), newLocalTraces()
	for _, folder := range worktree.LargeFolders(ctx, s.config.Child.folder()) {
		traces.add(pass, observation{name: names.SpanFolder, start: pass.end, end: pass.end, attrs: []attribute.KeyValue{
			names.FolderKey.String(strings.ToValidUTF8(folder.Path, "?")), names.FilesKey.Int64(folder.Files),
		}})
	}
	s.pipeline.Recorder.AddTraces(traces.Traces)
}
