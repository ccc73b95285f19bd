package agentlog

import (
	"bytes"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Format is one agent's kind of log. That has one or more of three forms: JSON Lines, which the agent
// appends to; a JSON document for each session, which it rewrites; and an SQLite database of all sessions.
type Format struct {
	// Title is what messages call the agent, and Service is the service.name of its spans.
	Title, Service string
	// Command is what starts the agent, such as "claude".
	Command string
	// Places returns the folders or files in which the agent keeps its logs, by its own variables or else below home.
	Places func(home string) []string
	// Recognizes reports whether a line is from such a log. The line may be cut short.
	Recognizes func(line gjson.Result) bool
	NewParser  func(Log) Parser
	// RecognizesDocument gets the start of a file, and ReadDocument the whole of one that it has recognized.
	RecognizesDocument func(head gjson.Result) bool
	ReadDocument       func(log Log, document gjson.Result)
	// ReadDatabase reads a database that has all of Tables. It heeds [Log.Source] and [Log.IsLive].
	Tables       []string
	ReadDatabase func(ctx context.Context, log Log, db *livedb.DB) error
	// FileNames are patterns for the names of its documents and databases.
	FileNames []string
	// TitleFile returns where the title of a log's session is, if that is not in the log. ReadTitles gets its text.
	TitleFile  func(path string) string
	ReadTitles func(log Log, text string)
	// Untold is what such a log never tells, for the report. It goes on from "The log of TITLE ".
	Untold string
	// Tools are those that do the work of a stage, under names that are not well known.
	Tools dialect.Tools
	// SubAgentTools start a sub-agent.
	SubAgentTools []string
	// SubAgentFolder returns where the logs of a session's sub-agents are, given the path of
	// its own. It is nil if the path does not tell.
	SubAgentFolder func(path string) string
}

// Parser follows one log, and tells its conversations what each line says.
type Parser interface {
	// Read reports whether the line is of a kind that it knows.
	Read(line Value) bool
	// Lose says that a line was damaged, so that what came before it no longer dates the next.
	Lose()
	// Finish passes the turns on, at the end of the log.
	Finish()
}

// documentIn returns the start of a file as one document, unless it plainly has one on each line.
func documentIn(head []byte) gjson.Result {
	if first, rest, _ := bytes.Cut(head, []byte("\n")); bytes.HasSuffix(first, []byte("}")) &&
		bytes.HasPrefix(rest, []byte("{")) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(head)
}

func (f *Format) isDocument(head []byte) bool {
	return f.RecognizesDocument != nil && f.RecognizesDocument(documentIn(head))
}

// linesToRecognize allows for some lines of a new kind at the top of a log.
const linesToRecognize = 50

// Recognize returns the format of a file that starts with head, or nil if it is no log.
// Of two formats that recognize one line, the later wins.
func Recognize(head []byte, formats []*Format) *Format {
	if document := documentIn(head); document.Exists() {
		for _, format := range formats {
			if format.RecognizesDocument != nil && format.RecognizesDocument(document) {
				return format
			}
		}
	}
	// The start of a line mostly tells, and spares every format a pass over a long one.
	for _, longest := range []int{2 << 10, len(head)} {
		looked := 0
		for line := range bytes.Lines(head) {
			if looked++; looked > linesToRecognize {
				break
			}
			start := gjson.ParseBytes(line[:min(len(line), longest)])
			for _, format := range slices.Backward(formats) {
				if line[0] == '{' && format.Recognizes != nil && format.Recognizes(start) {
					return format
				}
			}
		}
	}
	return nil
}
