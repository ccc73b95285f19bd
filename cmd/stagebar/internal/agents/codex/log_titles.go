package codex

import (
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// titleFile returns the index beside the folder of sessions that a log is in, at any depth.
func titleFile(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := filepath.Base(dir); name == "sessions" || name == "archived_sessions" {
			return filepath.Join(filepath.Dir(dir), "session_index.jsonl")
		}
	}
	return ""
}

// readTitles takes the last line of each thread, since a new name is appended.
func readTitles(log agentlog.Log, index string) {
	for line := range strings.Lines(index) {
		log.SetTitle(agentlog.Name(gjson.Get(line, "id")), gjson.Get(line, "thread_name").Str)
	}
}
