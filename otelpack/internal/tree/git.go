package tree

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// findRepository returns the top of the work tree that holds dir, or nothing.
func findRepository(dir string) string {
	for gitDir(dir) == "" {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

// gitDir returns the folder that holds the info/exclude of the work tree at top,
// or nothing if top is not one. In a linked work tree or a submodule, .git is a
// file that names the folder.
func gitDir(top string) string {
	dir := filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(readPointer(dir), "gitdir: "); ok {
		dir = from(top, target)
	}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		return ""
	}
	return from(dir, readPointer(filepath.Join(dir, "commondir")))
}

func readPointer(path string) string {
	data, _ := readRules(path) // A file that is not there points nowhere.
	return strings.TrimSpace(string(data))
}

func from(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// globalExcludes asks git, since the setting can come from any of its
// configuration files and their includes.
func globalExcludes(ctx context.Context, top string) string {
	out, err := exec.CommandContext(ctx, "git", "-C", top, "config", "--path", "--get", "core.excludesFile").Output()
	if err == nil {
		return from(top, strings.TrimRight(string(out), "\r\n"))
	}
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		home, _ := os.UserHomeDir() // Without a home there is no such file.
		config = filepath.Join(home, ".config")
	}
	return filepath.Join(config, "git", "ignore")
}
