package replica

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// checkEditable refuses a copy in which Python would still import the original's code, so that tests
// would pass or fail without the agent's edits. That is so where the active environment has the
// repository from "pip install -e", and is not a virtual environment that was copied with it.
//
// Setting PYTHONPATH would mend that, but also change what an agent written in Python imports.
// So that is left to the user.
func (c *Copy) checkEditable() error {
	if c.namesOriginal(os.Getenv("PYTHONPATH")) { // It is mapped, and comes before any install.
		return nil
	}
	// A virtual environment hides a conda one that is active too.
	env := cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"))
	if env == "" {
		return nil
	}
	files := os.DirFS(c.Map(env))
	for _, packages := range []string{"lib/*/site-packages/", "Lib/site-packages/"} {
		for _, install := range []string{"*.pth", "__editable__*_finder.py"} {
			found, _ := fs.Glob(files, packages+install) // It fails only on a bad pattern.
			for _, name := range found {
				// What we cannot read, Python cannot either.
				if text, _ := fs.ReadFile(files, name); c.namesOriginal(string(text)) {
					return fmt.Errorf("the Python environment %s has it as an editable install, so tests in a copy "+
						"would run the original's code: set PYTHONPATH to the full path of the folder that holds "+
						"its packages, or use --in-place", env)
				}
			}
		}
	}
	return nil
}

func (c *Copy) namesOriginal(text string) bool {
	text = strings.ReplaceAll(text, c.Top, "") // With TMPDIR in the repository, the copy's path begins with that.
	return c.Map(text) != text
}
