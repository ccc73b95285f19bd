package tree

import (
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// rule is one line of a rule file.
type rule struct {
	line    int // from 1; 0 for no rule
	negated bool
	pattern string // without its "!"
}

// group is rules that are tried together.
//
// The library would also report a rule that ignores a folder above the path. A
// walk has judged those folders already, perhaps by a stronger file's "!". So the
// library gets every rule as a negation, for which it judges the path alone.
type group struct {
	rules   []rule
	matcher *gitignore.Matcher
}

func (g *group) compile() {
	var text []byte
	for _, r := range g.rules {
		text = append(text, "!"+r.pattern+"\r\n"...)
	}
	g.matcher = gitignore.New("")
	g.matcher.AddPatterns(text, "")
}

// later returns the group's last rule that matches path, if it comes after best.
func (g *group) later(best rule, path string) rule {
	if g == nil || len(g.rules) == 0 {
		return best
	}
	match := g.matcher.MatchDetail(path)
	if match.Matched && g.rules[match.Line-1].line > best.line {
		return g.rules[match.Line-1]
	}
	return best
}

// ruleFile is the rules of one file. It is compiled once, and never changed.
type ruleFile struct {
	source string // its name in a reason
	folder string // under which it applies; empty or ending in a slash
	rules  []rule

	// A rule without a slash is about a name, at any depth.
	byName group
	// The others are about a path. They are grouped by the folders that they spell
	// out before any wildcard, so that most are never tried.
	byFolder map[string]*group
}

func newRuleFile(source, folder, text string) *ruleFile {
	f := &ruleFile{source: source, folder: folder, rules: parseRules(text), byFolder: map[string]*group{}}
	for _, r := range f.rules {
		path := strings.TrimSuffix(r.pattern, "/")
		if !strings.Contains(path, "/") {
			f.byName.rules = append(f.byName.rules, r)
			continue
		}
		spelled := strings.TrimPrefix(path, "/")
		if wildcard := strings.IndexAny(spelled, `*?[\`); wildcard >= 0 {
			spelled = spelled[:wildcard]
		}
		spelled = spelled[:strings.LastIndexByte(spelled, '/')+1]
		if f.byFolder[spelled] == nil {
			f.byFolder[spelled] = &group{}
		}
		f.byFolder[spelled].rules = append(f.byFolder[spelled].rules, r)
	}
	f.byName.compile()
	for _, g := range f.byFolder {
		g.compile()
	}
	return f
}

func parseRules(text string) (rules []rule) {
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		number++
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line != "" && line[0] != '#' {
			pattern, negated := strings.CutPrefix(line, "!")
			rules = append(rules, rule{number, negated, pattern})
		}
	}
	return rules
}

func (r rule) String() string {
	if r.negated {
		return "!" + r.pattern
	}
	return r.pattern
}

// match returns the last rule that matches path, of which a folder's ends in a slash.
func (f *ruleFile) match(path string) (best rule) {
	path, inside := strings.CutPrefix(path, f.folder)
	if !inside || path == "" {
		return best
	}
	nameStart := strings.LastIndexByte(path[:len(path)-1], '/') + 1
	best = f.byName.later(best, path[nameStart:])
	if len(f.byFolder) == 0 {
		return best
	}
	for end := range nameStart + 1 {
		if end == 0 || path[end-1] == '/' {
			best = f.byFolder[path[:end]].later(best, path)
		}
	}
	return best
}

// ruleStack is the rule files in force in a folder, from the weakest to the strongest.
type ruleStack []*ruleFile

// ignores returns the rule that ignores path itself, or a nil file.
func (stack ruleStack) ignores(path string) (*ruleFile, rule) {
	for _, file := range slices.Backward(stack) {
		r := file.match(path)
		if r.negated {
			break
		}
		if r.line > 0 {
			return file, r
		}
	}
	return nil, rule{}
}
