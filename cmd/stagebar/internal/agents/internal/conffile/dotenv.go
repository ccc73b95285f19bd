package conffile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// FromDotenv decodes for [Load]. It makes a value that refers to another variable invalid
// as a URL, since readers differ on whether they expand it.
func FromDotenv(data []byte, env *presets.Variables) (err error) {
	*env, err = godotenv.UnmarshalBytes(bytes.ReplaceAll(data, []byte("$"), []byte("\x7f")))
	return err
}

// CheckBunDotenv fails if a variable that is not set stands in a .env file here. Claude Code
// and opencode are built with Bun, which loads these or not by how it was built.
func CheckBunDotenv(name string) error { return checkDotenvsIn(name, ".") }

const (
	// A project's packages lie this deep, as in apps/backend.
	packageDepth = 2
	// mostPackages keeps the look at them from warming the caches that the agent is timed on.
	mostPackages = 500
)

// CheckDotenvs fails if a variable that is not set stands in a .env file of the project.
// Were we to set it, every program that the agent starts would inherit it, pass over the
// URL in its .env, and send the key from that file to our proxy's server.
func CheckDotenvs(name string) error {
	dirs := []string{"."}
	for i := 0; i < len(dirs) && len(dirs) < mostPackages; i++ {
		if i > 0 && strings.Count(dirs[i], string(filepath.Separator)) >= packageDepth-1 {
			break
		}
		entries, _ := os.ReadDir(dirs[i]) // The project's programs cannot read it either.
		for _, entry := range entries {
			if entry.IsDir() && entry.Name()[0] != '.' && entry.Name() != "node_modules" && len(dirs) < mostPackages {
				dirs = append(dirs, filepath.Join(dirs[i], entry.Name()))
			}
		}
	}
	return checkDotenvsIn(name, dirs...)
}

func checkDotenvsIn(name string, dirs ...string) error {
	if os.Getenv(name) != "" {
		return nil
	}
	search := func(data []byte, found *bool) error {
		*found = bytes.Contains(data, []byte(name))
		return nil
	}
	for _, dir := range dirs {
		for _, file := range []string{".env", ".env.local", ".env.development", ".env.production"} {
			var mentioned bool
			path := filepath.Join(dir, file)
			if err := Load(path, search, &mentioned); err != nil && dir == "." {
				return err
			}
			if mentioned {
				return fmt.Errorf("%s has %s, which it or its programs may read; export the variable if it is meant", path, name)
			}
		}
	}
	return nil
}
