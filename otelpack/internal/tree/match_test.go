package tree

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/git-pkgs/gitignore"
)

// FuzzRulesAgreeWithOneMatcher checks the grouping of rules against the library
// with all the rules at once, which is slow but equal to git.
func FuzzRulesAgreeWithOneMatcher(f *testing.F) {
	f.Add("build/\n*.log\n", "!build/\n", "a/build/x.go")
	f.Add("/a/b/*.go\n!a/b/x*\n", "b/**\n", "a/b/x.go")
	f.Add("\uFEFF\\#x \n**/c/\\ \r\n", "[a/]\n!!y\n", "a/c/ ")
	f.Add("a/*\n!a/b\n", "/b/c/\n", "a/b/c/d")
	f.Fuzz(func(t *testing.T, outer, inner, path string) {
		if !fs.ValidPath(path) {
			t.Skip()
		}
		whole := gitignore.New("")
		whole.AddPatterns([]byte(outer), "")
		whole.AddPatterns([]byte(inner), "a")
		want := whole.MatchDetail(path)

		stack := ruleStack{newRuleFile("outer", "", outer), newRuleFile("inner", "a/", inner)}
		var got rule
		walked := ""
		for _, step := range strings.SplitAfter(path, "/") {
			walked += step
			_, got = stack.ignores(walked)
			if got.line > 0 {
				break
			}
		}
		if want.Ignored != (got.line > 0) || want.Ignored && (got.line != want.Line || got.pattern != want.Pattern) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
