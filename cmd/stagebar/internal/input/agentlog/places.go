package agentlog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PathIn returns the path in a variable, for an agent that takes "~" at its start for home.
func PathIn(variable, home string) string {
	path := os.Getenv(variable)
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(home, path[1:])
	}
	return path
}

// Existing returns those of some seldom used places that exist, so that no message lists the others.
func Existing(places ...string) []string {
	return slices.DeleteFunc(places, func(place string) bool {
		_, err := os.Stat(place)
		return err != nil
	})
}
