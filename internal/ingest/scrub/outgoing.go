package scrub

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/names"
)

// Outgoing takes out of traces what never leaves the machine: the names of folders and
// files, and ignore rules. It is for spans on their way to a collector, after [Traces].
func Outgoing(traces ptrace.Traces) {
	dialect.Keep(traces, func(span ptrace.Span) bool {
		_, namesFolder := span.Attributes().Get(string(names.FolderKey))
		return !namesFolder
	})
	for _, resource := range traces.ResourceSpans().All() {
		removeLocalSettings(resource.Resource().Attributes())
	}
	for span := range dialect.Spans(traces) {
		removeLocalSettings(span.Attributes())
		span.Attributes().Remove(string(names.ProjectKey))
	}
}

func removeLocalSettings(attrs pcommon.Map) {
	attrs.RemoveIf(func(key string, value pcommon.Value) bool {
		key, isSetting := strings.CutPrefix(key, names.SettingPrefix)
		return isSetting && !MayLeave(key, value.AsString())
	})
}

// MayLeave reports whether a setting may go to a collector.
func MayLeave(key, value string) bool {
	switch key {
	case names.NotedPrefix + names.NotedIgnoreRules, names.NotedPrefix + names.NotedTape, names.SettingTree:
		return false
	}
	// A slash makes a word a path, unless it is in a URL, or in a model's name such as "openai/gpt-5".
	return !slices.ContainsFunc(strings.Fields(value), func(word string) bool {
		isModel := strings.Contains(key, "model") && redact.IsIdentifier(word)
		return strings.ContainsAny(word, `/\`) && !strings.Contains(word, "://") && !isModel
	})
}
