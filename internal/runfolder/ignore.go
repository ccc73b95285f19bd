package runfolder

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// HideFromGit keeps the run out of sight of the agent's git, which would commit it, stash
// it or clean it away. The rules name our files one by one, so the user's stay in sight.
// A folder that has rules already, or that is a project's own, is left as it is.
func (d *Dir) HideFromGit() {
	here, _ := os.Getwd() // Without one, it is not this folder.
	if d.Path == here || has(d.Path, ".git") {
		return
	}
	rules := []string{layout.IgnoreHeading, "/" + layout.FileIgnore, "/.stagebar*", "/" + layout.DirEarlier + "/"}
	for _, name := range layout.RunFiles {
		if _, err := isOurs(d.Path, name); err == nil && !strings.HasPrefix(name, ".stagebar") {
			rules = append(rules, "/"+name)
		}
	}
	file, err := os.OpenFile(filepath.Join(d.Path, layout.FileIgnore), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil { // If the folder cannot be written, the trace will say so.
		_, _ = file.WriteString(strings.Join(rules, "\n") + "\n")
		_ = file.Close()
	}
}
