package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/names"
)

// The attributes in which producers put a tool's name, and its arguments.
var (
	toolNameKeys  = []string{string(semconv.GenAIToolNameKey), "tool_name", "tool.name", "ai.toolCall.name"}
	argumentsKeys = []string{
		string(semconv.GenAIToolCallArgumentsKey), "ai.toolCall.args", "ai.toolCall.input", "input.value",
		"gen_ai.input.messages", "tool_arguments", commandLineKey,
	}
)

// commandLineKey is Claude Code's, and has only the command line.
const commandLineKey = "full_command"

// UnpackCommands names the command of each shell tool's span. It comes before cleaning,
// which removes a tool's arguments.
func UnpackCommands(traces ptrace.Traces) {
	for span := range Spans(traces) {
		attrs := span.Attributes()
		tool := firstOf(attrs, toolNameKeys)
		if !command.Reads(tool) {
			continue
		}
		arguments := firstOf(attrs, argumentsKeys)
		// Only an object is sure to be the arguments. Other text may stand in for ones that were left out.
		if _, isLine := attrs.Get(commandLineKey); !isLine && !strings.HasPrefix(arguments, "{") {
			continue
		}
		PutCommand(attrs, command.OfTool(tool, gjson.Result{Type: gjson.String, Str: arguments}).Command)
	}
}

func firstOf(attrs pcommon.Map, keys []string) string {
	for _, key := range keys {
		if value, ok := attrs.Get(key); ok {
			return value.AsString()
		}
	}
	return ""
}

// PutCommand writes what a tool call ran on its span.
func PutCommand(attrs pcommon.Map, c command.Command) {
	if c.Name != "" {
		attrs.PutStr(string(names.CommandKey), c.Name)
	}
	if c.Polls {
		attrs.PutBool(string(names.PollsKey), true)
	}
	if c.Launches {
		attrs.PutBool(string(names.LaunchesKey), true)
	}
}
