// Package conffile finds and reads the files in which agents keep their settings. It writes
// none, and its errors never quote one, since they hold keys.
package conffile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/tidwall/jsonc"
)

// SystemRoot is put before the paths of an administrator's settings. Tests change it.
var SystemRoot = ""

// SystemFolder returns the folder of an administrator's settings on this system.
func SystemFolder(linux, darwin, windows string) string {
	switch runtime.GOOS {
	case "darwin":
		return SystemRoot + darwin
	case "windows":
		return SystemRoot + windows
	default:
		return SystemRoot + linux
	}
}

// Home returns the user's home folder, or "".
func Home() string {
	dir, _ := os.UserHomeDir() // Without one the agent finds no settings there either.
	return dir
}

// ConfigHome returns the folder for settings that XDG names.
func ConfigHome() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(Home(), ".config"))
}

// Upward lists the working directory and those above it, by their real paths.
func Upward() (dirs []string) {
	dir, err := syscall.Getwd()
	for err == nil && !slices.Contains(dirs, dir) {
		dirs = append(dirs, dir)
		dir = filepath.Dir(dir)
	}
	return dirs
}

// MainCheckout returns the folder of the repository's first working tree, if we are in a linked one.
func MainCheckout() []string {
	for _, dir := range Upward() {
		link, err := os.ReadFile(filepath.Join(dir, ".git"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		gitDir := resolve(dir, strings.TrimPrefix(string(link), "gitdir:"))
		if common, err := os.ReadFile(filepath.Join(gitDir, "commondir")); err == nil {
			return []string{filepath.Dir(resolve(gitDir, string(common)))}
		}
		break
	}
	return nil
}

// resolve reads a path as git writes it in its files: on a line, and perhaps relative.
func resolve(from, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(from, path)
}

// Exists reports whether there is a file or a folder at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Load decodes a file on top of what is in settings already, so that the last of several
// files wins. One that is missing, empty or a folder adds nothing.
func Load[T any](path string, decode func([]byte, *T) error, settings *T) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return nil
	}
	// A secrets manager may serve .env through a pipe, and what we read the agent would lack.
	if err != nil || !info.Mode().IsRegular() {
		return Unreadable(path)
	}
	data, err := os.ReadFile(path)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil || len(data) > 0 && decode(data, settings) != nil {
		return Unreadable(path)
	}
	return nil
}

// Unreadable is the error for settings that do not decode. It leaves out the decoder's own,
// which may quote a key.
func Unreadable(path string) error { return fmt.Errorf("%s cannot be read", path) }

// FromJSON decodes for [Load]. It also takes comments and trailing commas.
func FromJSON[T any](data []byte, settings *T) error {
	return json.Unmarshal(jsonc.ToJSON(data), settings)
}
