package tape

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
)

// workingFolders returns the two ways in which an agent may spell the working folder.
// The last is the real one.
func workingFolders() ([]string, error) {
	spelled, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(spelled)
	return slices.Compact([]string{spelled, resolved}), err
}

// repositoriesAround returns the nearest repository around each folder, and the ones around
// that, of which it may be a submodule or a worktree.
func repositoriesAround(folders []string) (trees []string) {
	for _, dir := range folders {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
				trees = append(trees, dir)
			}
		}
	}
	return trees
}

// checkTrees refuses a tape whose tool calls would work on another tree than this one. A model
// often gives absolute paths, so a replay in a copy of the project would edit the original.
func checkTrees(h fileHeader, replies []*reply) error {
	here, err := workingFolders()
	if err != nil || here[len(here)-1] == h.Folders[len(h.Folders)-1] {
		return err
	}
	for _, tree := range otherTrees(h, here) {
		pattern := folderPattern(rewrite.Spellings(tree)...)
		if slices.ContainsFunc(replies, func(r *reply) bool { return mentions(r, pattern) }) {
			return fmt.Errorf("its replies name %s, where it was recorded, so the agent would work on that tree: "+
				"replay it there, or record it again here", tree)
		}
	}
	return nil
}

// otherTrees returns the folders that a tape's agent worked in, and that are not ours. It
// may have worked anywhere in its repository. Where there was none, a copy shows the top
// by what the two paths end in:
//
//	/work/shop/scripts    recorded, so the tree is /work/shop
//	/tmp/copy/scripts     here
func otherTrees(h fileHeader, here []string) []string {
	var trees []string
	for _, recorded := range h.Folders {
		trees = append(trees, recorded)
		// A repository around both is ours only if it is as many steps out from here, as a
		// home folder is. From a worktree within it, a main checkout is one step further.
		for i, tree := range around(recorded, h.Trees) {
			isOurs := func(folder string) bool { return slices.Index(around(folder, nil), tree) == i }
			if !slices.ContainsFunc(here, isOurs) {
				trees = append(trees, tree)
			}
		}
		if len(h.Trees) > 0 {
			continue
		}
		for copied := here[len(here)-1]; filepath.Base(recorded) == filepath.Base(copied) && copied != filepath.Dir(copied); {
			recorded, copied = filepath.Dir(recorded), filepath.Dir(copied)
			if !holds(recorded, copied) {
				trees = append(trees, recorded)
			}
		}
	}
	slices.Sort(trees)
	return slices.Compact(trees)
}

// around returns the repositories that hold a folder, the innermost first: those that are
// there now, and those that were noted.
func around(folder string, noted []string) []string {
	trees := append(repositoriesAround([]string{folder}), noted...)
	trees = slices.DeleteFunc(trees, func(tree string) bool { return !holds(tree, folder) })
	slices.SortFunc(trees, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(trees)
}

func holds(tree, folder string) bool {
	below, err := filepath.Rel(tree, folder)
	return err == nil && filepath.IsLocal(below)
}

// folderPattern matches a folder's path, also as a tool call's arguments have it, which
// are JSON inside a string.
func folderPattern(spellings ...string) *regexp.Regexp {
	var patterns []string
	for _, folder := range spellings {
		var pattern strings.Builder
		for _, c := range folder {
			if c == '/' || c == '\\' {
				pattern.WriteString(`[\\/]+`)
				continue
			}
			fmt.Fprintf(&pattern, `(?:\\*%s|`, regexp.QuoteMeta(string(c)))
			for _, unit := range utf16.Encode([]rune{c}) {
				fmt.Fprintf(&pattern, `\\+u(?i:%04x)`, unit)
			}
			pattern.WriteString(")")
		}
		patterns = append(patterns, pattern.String())
	}
	return regexp.MustCompile(`(?:` + strings.Join(patterns, "|") + `)(?:$|[^\w-])`) // /app is not in /application.
}

// mentions reports whether a reply matches pattern. A stream cuts a tool's arguments
// anywhere, so the pieces that come under the same key are joined.
func mentions(r *reply, pattern *regexp.Regexp) bool {
	body := joined(r.Chunks)
	if pattern.Match(body) {
		return true
	}
	pieces := map[string][]byte{}
	collectStrings(body, pieces)
	for _, text := range pieces {
		if pattern.Match(text) {
			return true
		}
	}
	return false
}

func collectStrings(body []byte, into map[string][]byte) {
	var walk func(key, value gjson.Result) bool
	walk = func(key, value gjson.Result) bool {
		switch {
		case value.Type == gjson.JSON:
			value.ForEach(walk)
		case key.Str == "bytes": // Bedrock wraps each of a model's events in base64.
			event, _ := base64.StdEncoding.DecodeString(value.Str)
			if utf8.Valid(event) {
				collectStrings(event, into)
			}
		default:
			into[key.Str] = append(into[key.Str], value.Str...)
		}
		return true
	}
	for _, document := range documents(body) {
		document.ForEach(walk)
	}
}
