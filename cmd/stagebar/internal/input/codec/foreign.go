package codec

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"
)

const (
	recordAgain = "record the agent with stagebar run -- COMMAND"
	exportOTLP  = "have the program send OTLP, to stagebar run -- COMMAND or to a Collector's file exporter"
)

// foreignFormats are what people try that we do not read, each with the keys
// that give it away and a next step.
var foreignFormats = []struct {
	keys       []string
	name, next string
}{
	{[]string{"log.entries"}, "a HAR file", "time the same requests with stagebar run --proxy auto -- COMMAND"},
	{[]string{"observations"}, "a Langfuse export", exportOTLP},
	{[]string{"projectId"}, "a Langfuse export", exportOTLP},
	{[]string{"traceId", "type", "startTime"}, "a Langfuse export", exportOTLP},
	{[]string{"data.0.projectId"}, "a Langfuse export", exportOTLP},
	{[]string{"data.0.observations"}, "a Langfuse export", exportOTLP},
	{[]string{"data.0.traceId", "data.0.startTime"}, "a Langfuse export", exportOTLP},
	{[]string{"traceId", "id"}, "Zipkin's JSON", "pass it through a Collector's zipkin receiver and file exporter"},
	{[]string{"run_type"}, "a LangSmith export", exportOTLP},
	{[]string{"_spanContext"}, "a dump of JavaScript's span objects, as in Gemini CLI's telemetry file", recordAgain},
	{[]string{"schema_version", "agent", "steps"}, "an ATIF trajectory", "give the agent's own log, or " + recordAgain},
	{[]string{"requesterUsername", "requests"}, "a chat of Copilot in VS Code", recordAgain},
	{[]string{"responderUsername", "requests"}, "a chat of Copilot in VS Code", recordAgain},
	{[]string{"trajectory_format"}, "a mini-SWE-agent trajectory", recordAgain},
	{[]string{"trajectory", "history"}, "a SWE-agent trajectory", recordAgain},
	{[]string{"session_id", "messages_path"}, "the manifest of a Cline session", "give the folder that it is in"},
	{[]string{"traceEvents"}, "a Chrome trace", "open it in Perfetto, or " + recordAgain},
	{[]string{"ph", "pid"}, "a Chrome trace", "open it in Perfetto, or " + recordAgain},
	{[]string{"format", "wall_ms"}, "the summary of a run", "give the run's folder"},
}

// foreignJSON says what a document that is no trace is likely to be.
func foreignJSON(doc gjson.Result) error {
	for _, format := range foreignFormats {
		if hasAll(doc, format.keys...) {
			return unreadable(format.name, format.next)
		}
	}
	return fmt.Errorf("this JSON is not a trace in OTLP's, Jaeger's or a console exporter's form; "+
		"its first key is %.40q; %s",
		doc.Get("@keys.0").Str, exportOTLP)
}

// foreignStarts are the first bytes of files that are not JSON.
var foreignStarts = []struct{ start, name, next string }{
	{"PK\x03\x04", "a zip archive or a workbook", "unpack it, or save it as CSV"},
	{"SQLite format 3", "an SQLite database other than opencode's", recordAgain},
	{"\n# aider chat started", "an Aider chat history", recordAgain},
	{"# aider chat started", "an Aider chat history", recordAgain},
	{"<!doctype html", "a web page", "give the trace or the run's folder"},
}

// Foreign returns an error that names a file's likely format, if its first bytes
// show one that we do not read.
func Foreign(head []byte) error {
	for _, format := range foreignStarts {
		if bytes.EqualFold(head[:min(len(head), len(format.start))], []byte(format.start)) {
			return unreadable(format.name, format.next)
		}
	}
	return nil
}

func unreadable(name, next string) error {
	return fmt.Errorf("it looks like %s, which is not a trace that stagebar reads; %s", name, next)
}
