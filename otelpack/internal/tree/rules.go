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
)

const (
	builtIn       = "node_modules/\ndist/\n.venv/\n__pycache__/\n"
	builtInSource = "built-in"
	patternSource = "ignore option"
	maxRuleFile   = 16 << 20
)

// ruleBook is what all folders of a walk share.
type ruleBook struct {
	inRepository bool
	prefix       string    // from the top of the repository to the root, ending in a slash
	own          ruleStack // stagebar's, which git's "!" cannot overrule

	mu      sync.Mutex
	inForce []*ruleFile
}

// loadRules also returns git's rules from outside the root.
func loadRules(ctx context.Context, root string, opts Options) (*ruleBook, ruleStack, error) {
	book := &ruleBook{own: ruleStack{newRuleFile(builtInSource, "", builtIn)}}
	for i, name := range append([]string{".stagebarignore"}, opts.Files...) {
		data, err := readLinked(from(root, name))
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil && i > 0 {
			return nil, nil, fmt.Errorf("cannot read the ignore file %s: %w", name, Cause(err))
		}
		book.own = append(book.own, newRuleFile(filepath.Base(name), "", string(data)))
	}
	patterns := strings.Join(opts.Patterns, "\n")
	if err := checkPatterns(patterns); err != nil {
		return nil, nil, err
	}
	book.own = append(book.own, newRuleFile(patternSource, "", patterns))
	outer := book.outerRules(ctx, root)
	book.record(book.own...)
	book.record(outer...)
	return book, outer, nil
}

// checkPatterns refuses what the user has just typed wrongly. In a file, git passes over it.
func checkPatterns(patterns string) error {
	matcher := gitignore.New("")
	matcher.AddPatterns([]byte(patterns), "")
	if wrong := matcher.Errors(); len(wrong) > 0 {
		return fmt.Errorf("the ignore pattern %q is not valid: %s", wrong[0].Pattern, wrong[0].Message)
	}
	return nil
}

// outerRules returns git's rules from outside the root.
func (b *ruleBook) outerRules(ctx context.Context, root string) ruleStack {
	top := findRepository(root)
	b.inRepository = top != ""
	data, _ := readLinked(globalExcludes(ctx, cmp.Or(top, root))) // As in git, an unreadable file has no rules.
	rules := ruleStack{newRuleFile("global excludes", "", string(data))}
	if !b.inRepository {
		return rules
	}
	data, _ = readLinked(filepath.Join(gitDir(top), "info", "exclude"))
	rules = append(rules, newRuleFile(".git/info/exclude", "", string(data)))
	if top == root {
		return rules
	}

	below, _ := filepath.Rel(top, root) // Both are absolute.
	steps := strings.Split(filepath.ToSlash(below), "/")
	rootIsIgnored := false
	for i, step := range steps {
		data, _ = readRules(filepath.Join(top, b.prefix, ".gitignore"))
		rules = append(rules, newRuleFile(strings.Repeat("../", len(steps)-i)+".gitignore", b.prefix, string(data)))
		b.prefix += step + "/"
		file, _ := rules.ignores(b.prefix)
		rootIsIgnored = rootIsIgnored || file != nil
	}
	// The user named the root, so it is walked even if it is ignored. If the rules
	// from outside would hide all that is in it too, we do without them.
	if file, _ := rules.ignores(b.prefix + "any-name"); rootIsIgnored && file != nil {
		return nil
	}
	return rules
}

// descend returns the rules inside a folder that has a .gitignore.
func (b *ruleBook) descend(outer ruleStack, root, folder string) ruleStack {
	data, err := readRules(root + folder + ".gitignore")
	if err != nil {
		return outer
	}
	file := newRuleFile(folder+".gitignore", b.prefix+folder, string(data))
	b.record(file)
	return append(slices.Clip(outer), file)
}

// reason returns the rule that ignores path, or nothing.
func (b *ruleBook) reason(gits ruleStack, path string) string {
	file, rule := gits.ignores(b.prefix + path)
	if file == nil {
		file, rule = b.own.ignores(path)
	}
	switch {
	case file == nil:
		return ""
	case file.source == builtInSource || file.source == patternSource:
		return file.source + ": " + rule.pattern
	}
	return fmt.Sprintf("%s:%d: %s", file.source, rule.line, rule.pattern)
}

// record notes the files whose rules are in force.
func (b *ruleBook) record(files ...*ruleFile) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, file := range files {
		// Tools' caches hide themselves with a lone "*", and come and go.
		isCache := file.folder != b.prefix && len(file.rules) == 1 && file.rules[0].String() == "*"
		if len(file.rules) > 0 && !isCache {
			b.inForce = append(b.inForce, file)
		}
	}
}

// digest stands for the rules in force. Comments and line endings do not change it.
// Stored runs are compared by it, so it must stay as it is.
func (b *ruleBook) digest() string {
	texts := make([]string, len(b.inForce))
	for i, file := range b.inForce {
		lines := make([]string, len(file.rules))
		for j, r := range file.rules {
			lines[j] = strings.TrimRight(r.String(), " \r")
		}
		texts[i] = file.folder + "\x00" + strings.Join(lines, "\n")
	}
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return fmt.Sprintf("%x", sum[:4])
}

// list returns the rules in force as "FILE: PATTERN", by file and then by line.
func (b *ruleBook) list() (rules []string) {
	slices.SortStableFunc(b.inForce, func(a, b *ruleFile) int { return strings.Compare(a.source, b.source) })
	for _, file := range b.inForce {
		for _, r := range file.rules {
			rules = append(rules, file.source+": "+r.String())
		}
	}
	return rules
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
