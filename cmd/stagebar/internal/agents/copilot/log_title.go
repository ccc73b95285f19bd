package copilot

import (
	"cmp"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

func titleFile(path string) string { return filepath.Join(filepath.Dir(path), "workspace.yaml") }

// readTitle takes a session's name, which older versions call its summary.
func readTitle(log agentlog.Log, text string) {
	const longest = 64 << 10
	var workspace struct{ ID, Name, Summary string }
	if len(text) <= longest && yaml.Unmarshal([]byte(text), &workspace) == nil {
		log.SetTitle(workspace.ID, cmp.Or(workspace.Name, workspace.Summary))
	}
}
