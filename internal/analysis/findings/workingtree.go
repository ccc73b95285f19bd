package findings

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/words"
)

// treeAdvice is the next step where the size of the working tree is the likely cause.
func (s subject) treeAdvice() string {
	if len(s.LargeFolders) == 0 {
		return "look for large folders in the working tree that are not ignored, or start the agent in a smaller one"
	}
	folders := make([]string, len(s.LargeFolders))
	for i, folder := range s.LargeFolders {
		folders[i] = fmt.Sprintf("%s holds %s", folder.Name, words.Count(folder.Files, "file"))
	}
	return words.List(folders, 3) + " that git does not ignore: add what the agent does not need to .gitignore"
}

// tryLine returns the command that tries ignoring the largest folder, if that is the next step.
// It has a word in place of the agent's arguments, which may hold a prompt and are never recorded.
func (s subject) tryLine(next string) string {
	if len(s.LargeFolders) == 0 || !strings.HasSuffix(next, s.treeAdvice()) {
		return ""
	}
	// The rule begins a line of its own, as the file's last may have no end.
	change := fmt.Sprintf(`printf "\n%%s\n" %s >> %s`,
		shellWord(words.IgnoreLine(s.LargeFolders[0].Name)), shellWord(path.Join(s.Top, ".gitignore")))
	if change != words.Plain(change) { // It could not be shown as it is.
		return ""
	}
	return fmt.Sprintf("stagebar try --change %s -- %s ARGS", shellWord(change), shellWord(cmp.Or(s.mainAgent, "AGENT")))
}

var plainWord = regexp.MustCompile(`^[\w./@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
