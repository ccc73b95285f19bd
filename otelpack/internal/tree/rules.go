package tree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/internal/words"
)

const (
	builtIn       = "node_modules/\ndist/\n.venv/\n__pycache__/\n"
	builtInSource = "built-in"
	patternSource = "ignore option"
	maxRuleFile   = 16 << 20
)

// ruleFile is the rules of one file, and the folder that they apply under.
type ruleFile struct {
	source, folder string
	data           []byte
}

// gitRules is git's rules as they stand in one folder. It is never changed, as a
// matcher must not be while others match with it.
type gitRules struct {
	files   []ruleFile // from the weakest to the strongest
	matcher *gitignore.Matcher
}

func compile(files []ruleFile) *gitRules {
	matcher := gitignore.New("")
	for _, file := range files {
		matcher.AddPatternsWithSource(file.data, strings.TrimSuffix(file.folder, "/"), file.source)
	}
	return &gitRules{files, matcher}
}

// ruleBook is what all folders of a walk share.
type ruleBook struct {
	inRepository bool
	prefix       string // from the top of the repository to the root, ending in a slash
	own          *gitignore.Matcher

	mu      sync.Mutex
	inForce []string
}

func loadRules(ctx context.Context, root string, opts Options) (*ruleBook, *gitRules, error) {
	book := &ruleBook{}
	own := []ruleFile{{source: builtInSource, data: []byte(builtIn)}}
	for i, name := range append([]string{".stagebarignore"}, opts.Files...) {
		data, err := readLinked(from(root, name))
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil && i > 0 {
			return nil, nil, fmt.Errorf("cannot read the ignore file %s: %w", name, Cause(err))
		}
		own = append(own, ruleFile{source: filepath.Base(name), data: data})
	}
	own = append(own, ruleFile{source: patternSource, data: []byte(strings.Join(opts.Patterns, "\n"))})
	book.own = compile(own).matcher
	for _, wrong := range book.own.Errors() {
		if wrong.Source == patternSource {
			return nil, nil, fmt.Errorf("the ignore pattern %q is not valid: %s", wrong.Pattern, wrong.Message)
		}
	}
	rules := book.outerRules(ctx, root)
	book.record(own...)
	book.record(rules.files...)
	return book, rules, nil
}

// outerRules returns git's rules from outside the root.
func (b *ruleBook) outerRules(ctx context.Context, root string) *gitRules {
	top := findRepository(root)
	b.inRepository = top != ""
	data, _ := readLinked(globalExcludes(ctx, cmp.Or(top, root))) // As in git, an unreadable file has no rules.
	files := []ruleFile{{source: "global excludes", data: data}}
	if !b.inRepository {
		return compile(files)
	}
	data, _ = readLinked(filepath.Join(gitDir(top), "info", "exclude"))
	files = append(files, ruleFile{source: ".git/info/exclude", data: data})
	if top == root {
		return compile(files)
	}

	below, _ := filepath.Rel(top, root) // Both are absolute.
	steps := strings.Split(filepath.ToSlash(below), "/")
	var wayDown strings.Builder
	for i, step := range steps {
		data, _ = readRules(filepath.Join(top, b.prefix, ".gitignore"))
		files = append(files, ruleFile{strings.Repeat("../", len(steps)-i) + ".gitignore", b.prefix, data})
		b.prefix += step + "/"
		wayDown.WriteString("!" + words.IgnoreLine(b.prefix) + "\n")
	}
	rules := compile(files)
	if !rules.matcher.Match(b.prefix) {
		return rules
	}
	// The user named an ignored folder. Let it through, and if the rules from
	// outside would still hide all that is in it, do without them.
	if rules = compile(append(files, ruleFile{data: []byte(wayDown.String())})); rules.matcher.Match(b.prefix + "any-name") {
		return compile(nil)
	}
	return rules
}

// descend returns the rules inside a folder that has a .gitignore.
func (b *ruleBook) descend(outer *gitRules, root, folder string) *gitRules {
	data, err := readRules(root + folder + ".gitignore")
	if err != nil {
		return outer
	}
	file := ruleFile{folder + ".gitignore", b.prefix + folder, data}
	b.record(file)
	return compile(append(slices.Clip(outer.files), file))
}

// reason returns the rule that ignores path, or nothing.
func (b *ruleBook) reason(rules *gitRules, path string) string {
	match := rules.matcher.MatchDetail(b.prefix + path)
	if !match.Ignored {
		match = b.own.MatchDetail(path)
	}
	switch {
	case !match.Ignored:
		return ""
	case match.Source == builtInSource || match.Source == patternSource:
		return match.Source + ": " + match.Pattern
	}
	return fmt.Sprintf("%s:%d: %s", match.Source, match.Line, match.Pattern)
}

// record notes rules for the digest, which comments and line endings do not change.
func (b *ruleBook) record(files ...ruleFile) {
	for _, file := range files {
		var rules []string
		for line := range strings.Lines(strings.TrimPrefix(string(file.data), "\uFEFF")) {
			if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
				rules = append(rules, line)
			}
		}
		// Tools' caches hide themselves so, and come and go.
		if len(rules) > 0 && (file.folder == b.prefix || !slices.Equal(rules, []string{"*"})) {
			b.mu.Lock()
			b.inForce = append(b.inForce, file.folder+"\x00"+strings.Join(rules, "\n"))
			b.mu.Unlock()
		}
	}
}

func (b *ruleBook) digest() string {
	slices.Sort(b.inForce)
	sum := sha256.Sum256([]byte(strings.Join(b.inForce, "\x00")))
	return fmt.Sprintf("%x", sum[:4])
}

// readRules, like git, does not follow a link to a .gitignore.
func readRules(path string) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > maxRuleFile {
		return nil, errors.New("over the limit of 16 MiB")
	}
	return io.ReadAll(file)
}

func readLinked(path string) ([]byte, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return readRules(path)
}
