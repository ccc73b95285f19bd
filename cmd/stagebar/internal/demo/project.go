package demo

import (
	"os"
	"strings"
	"time"
)

// The last experiment tries a fix for the pretend agent's slow tests, in a project that lists its suites.
const (
	suitesFile = "pretend-suites"
	suiteTakes = 40 * time.Millisecond

	// FewerTests is the shell command that makes the fix.
	FewerTests = "echo unit > " + suitesFile
)

// WriteProject writes that project under dir. It is an empty repository, made without git.
func WriteProject(dir string) error {
	return writeFiles(dir, map[string]string{
		suitesFile:  "unit\napi\nbrowser\nload\n",
		".git/HEAD": "ref: refs/heads/main\n", ".git/objects/info/packs": "", ".git/refs/heads/.keep": "",
	})
}

// testTime returns how long the tests of the project in the working folder take.
func testTime() time.Duration {
	suites, err := os.ReadFile(suitesFile)
	if err != nil {
		return testsTake
	}
	return time.Duration(len(strings.Fields(string(suites)))) * suiteTakes
}
