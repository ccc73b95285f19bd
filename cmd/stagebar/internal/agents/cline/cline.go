// Package cline is what stagebar knows of Cline, in a terminal and in an editor.
package cline

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Log reads the sessions under .cline/data, and the tasks that older versions keep in an editor's storage.
var Log = agentlog.Format{
	Title: "Cline", Service: "cline", Command: "cline",
	Places: places, FileNames: []string{"*" + sessionSuffix, taskFile},
	RecognizesDocument: func(head gjson.Result) bool { return isSession(head) || isTask(head) },
	ReadDocument:       readDocument,
	Tools:              dialect.Tools{"list_code_definition_names": work.Walk},
	SubAgentTools:      []string{"spawn_agent"},
	SubAgentFolder:     subAgentFolder,
	Untold: "has no first token, counts a retry as the model's time, " +
		"and leaves out compactions and, in its sessions, the tokens of reasoning.",
}

// Advice is from the help and the README of Cline's command.
var Advice = findings.Agent{
	Resume: "cline --id",
	Effort: "lower the effort with --thinking",
	Model:  "pick a quicker model with /model",
}

func readDocument(log agentlog.Log, document gjson.Result) {
	if document.IsArray() {
		readTask(log, document)
	} else {
		readSession(log, document)
	}
}

// editors are VS Code and its forks, by the names of their folders.
var editors = []string{"Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"}

func places(home string) []string {
	dir := cmp.Or(os.Getenv("CLINE_DIR"), filepath.Join(home, ".cline"))
	data := cmp.Or(os.Getenv("CLINE_DATA_DIR"), filepath.Join(dir, "data"))
	users := []string{filepath.Join(home, ".vscode-server", "data", "User")}
	if config, err := os.UserConfigDir(); err == nil {
		for _, editor := range editors {
			users = append(users, filepath.Join(config, editor, "User"))
		}
	}
	tasks := []string{filepath.Join(data, "tasks")}
	for _, user := range users {
		tasks = append(tasks, filepath.Join(user, "globalStorage", "saoudrizwan.claude-dev", "tasks"))
	}
	sessions := cmp.Or(os.Getenv("CLINE_SESSION_DATA_DIR"), filepath.Join(data, "sessions"))
	return append([]string{sessions}, agentlog.Existing(tasks...)...)
}
