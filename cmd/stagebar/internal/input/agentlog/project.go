package agentlog

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// projects has the name of each working folder's project, which is that of its repository's folder.
// So worktrees and subfolders count as one.
type projects map[string]string

var (
	// homeFolder is named after a person, and is no project.
	homeFolder = regexp.MustCompile(`^(/home/[^/]+|/root|([A-Za-z]:)?/Users/[^/]+)$`)
	// inWorktrees is where agents and people keep a repository's worktrees inside it.
	inWorktrees = regexp.MustCompile(`/(\.claude/worktrees|\.worktrees|\.git/worktrees)/.*`)
)

// ProjectOf returns the name of a working folder's project.
func ProjectOf(folder string) string { return projects{}.nameOf(folder) }

func (p projects) nameOf(folder string) string {
	name, known := p[folder]
	if !known && folder != "" {
		root := strings.ReplaceAll(cmp.Or(repositoryOf(folder), folder), `\`, "/")
		root = path.Clean(inWorktrees.ReplaceAllString(root, ""))
		if name = strings.TrimSuffix(path.Base(root), ".git"); homeFolder.MatchString(root) {
			name = "~"
		}
		p[folder] = name
	}
	return name
}

// repositoryOf returns the repository that a folder of this machine is in, or nothing. For a
// worktree that is a path within the main one.
func repositoryOf(folder string) string {
	const longestLink = 4096
	home, _ := os.UserHomeDir() // Without one, no folder is taken for it.
	for dir := folder; filepath.IsAbs(dir) && dir != filepath.Dir(dir) && dir != home; dir = filepath.Dir(dir) {
		link := filepath.Join(dir, ".git")
		info, err := os.Stat(link)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() || info.Size() > longestLink {
			return dir
		}
		text, _ := os.ReadFile(link) // One that cannot be read leads nowhere.
		target := filepath.ToSlash(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
		common, _, isWorktree := strings.Cut(target, "/worktrees/")
		if !isWorktree { // It is a submodule.
			return dir
		}
		if !filepath.IsAbs(common) {
			common = filepath.Join(dir, common)
		}
		if strings.HasPrefix(filepath.Base(common), ".") { // .git, or a bare repository beside its worktrees
			return filepath.Dir(common)
		}
		return common
	}
	return ""
}
