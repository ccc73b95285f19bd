package replica

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The files that tie a working tree to its git folder are those of gitrepository-layout(5):
//
//	TREE/.git          the folder itself, or a file with "gitdir: FOLDER"
//	FOLDER/commondir   of a worktree: the folder that has the objects and the branches
//	FOLDER/gitdir      of a worktree: the way back to TREE/.git
//	FOLDER/config      core.worktree may name TREE

const gitFilePrefix = "gitdir: "

// pointer returns the path that a file holds after prefix, or nothing.
func pointer(file, prefix string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > block {
		return ""
	}
	text, _ := os.ReadFile(file) // What cannot be read points nowhere.
	path, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return resolved(path)
}

func gitFolderOf(tree string) string {
	dotGit := filepath.Join(tree, ".git")
	if folder := pointer(dotGit, gitFilePrefix); folder != "" {
		return folder
	}
	return resolved(dotGit)
}

func commonFolderOf(gitFolder string) string {
	if common := pointer(filepath.Join(gitFolder, "commondir"), ""); common != "" {
		return common
	}
	return gitFolder
}

// mendGit cuts every tie by which git in the copy would write to the original.
func (c *Copy) mendGit(all *inventory) error {
	mended := map[string]string{}
	repoint := func(file, prefix string) {
		switch target := pointer(file, prefix); {
		case target == "":
		case c.rootOf(target) != "":
			mended[file] = prefix + filepath.ToSlash(c.place(target)) + "\n"
		default: // Another of the user's worktrees, which "git worktree remove" or "repair" would reach.
			mended[file] = prefix + filepath.ToSlash(filepath.Join(c.base+"-not-copied", ".git")) + "\n"
		}
	}
	for _, tree := range all.trees {
		repoint(filepath.Join(tree, ".git"), gitFilePrefix)
	}
	for _, dir := range all.gitFolders {
		repoint(filepath.Join(dir, "gitdir"), "")
		repoint(filepath.Join(dir, "commondir"), "")
		for _, name := range []string{"config", "config.worktree"} {
			text, _ := os.ReadFile(filepath.Join(dir, name)) // It need not be there.
			if mapped := c.Map(string(text)); mapped != string(text) {
				mended[filepath.Join(dir, name)] = mapped
			}
		}
	}
	for file, text := range mended {
		// It is replaced, since it may be a link.
		if err := unlessGone(os.Remove(c.place(file))); err != nil {
			return err
		}
		if err := os.WriteFile(c.place(file), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// refreshIndex has git note the copy's files. It knows a file by its inode, and would otherwise
// read them all again in the pass. If this fails, the agent's git can do no better.
func refreshIndex(ctx context.Context, tree string) {
	index, err := os.ReadFile(filepath.Join(gitFolderOf(tree), "index"))
	if err != nil {
		return
	}
	args := []string{"update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"}
	if bytes.Contains(index, []byte("UNTR")) { // Its cache of untracked files holds only for one path.
		args = []string{"status", "--porcelain", "--ignore-submodules"}
	}
	_ = git(ctx, tree, args...).Run()
}

// git runs none of the repository's hooks or monitors, and heeds no variable that names another repository.
func git(ctx context.Context, dir string, args ...string) *exec.Cmd {
	quiet := []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", append(quiet, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG")
	})
	return cmd
}
