package findings

import (
	"fmt"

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
