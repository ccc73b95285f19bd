package opencode

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// snapshots are the git repositories beside the database in which the agent saves a project's files
// before each request. That can take many seconds, and no row says when it was over. But git ends by
// writing a tree, whose file is dated.
type snapshots struct {
	repositories []string
	last         string // the tree that was looked for last
}

var treeID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// snapshotsOf returns those of a project, which has one for each worktree.
func snapshotsOf(database, project string) (s snapshots) {
	if !filepath.IsLocal(project) {
		return s
	}
	dir := filepath.Join(filepath.Dir(database), "snapshot", project)
	entries, _ := os.ReadDir(dir) // Without them, no snapshot is timed.
	for _, entry := range entries {
		if treeID.MatchString(entry.Name()) {
			s.repositories = append(s.repositories, filepath.Join(dir, entry.Name()))
		}
	}
	return s
}

// takenAt returns when a tree was last written. It is 0 for one that is no longer new, or that git has packed since.
func (s *snapshots) takenAt(tree string) (at int64) {
	if len(s.repositories) == 0 || tree == s.last || !treeID.MatchString(tree) {
		return 0
	}
	s.last = strings.Clone(tree)
	for _, repository := range s.repositories {
		if info, err := os.Stat(filepath.Join(repository, "objects", tree[:2], tree[2:])); err == nil {
			at = max(at, info.ModTime().UnixNano())
		}
	}
	return at
}
