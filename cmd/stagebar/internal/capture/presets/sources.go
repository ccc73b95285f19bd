package presets

import (
	"bytes"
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

	"github.com/joho/godotenv"
	"github.com/tidwall/jsonc"
)

// variables are those that an agent's own files add to its environment.
type variables map[string]string

// get returns a variable from the environment, or else from the files.
func (v variables) get(name string) string {
	if value, set := os.LookupEnv(name); set {
		return value
	}
	return v[name]
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

// checkForwardProxy fails if the agent's files name an HTTP proxy. Ours would not go
// through it, and the agent might send it the plain requests that are meant for ours.
func (v variables) checkForwardProxy() error {
	for name, value := range v {
		if slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name)) && value != "" {
			return fmt.Errorf("its own files set %s", name)
		}
	}
	return nil
}

// systemRoot is put before the paths of an administrator's settings. Tests change it.
var systemRoot = ""

func systemFolder(linux, darwin, windows string) string {
	switch runtime.GOOS {
	case "darwin":
		return systemRoot + darwin
	case "windows":
		return systemRoot + windows
	default:
		return systemRoot + linux
	}
}

func home() string {
	dir, _ := os.UserHomeDir() // Without one the agent finds no settings there either.
	return dir
}

// upward lists the working directory and those above it, by their real paths.
func upward() (dirs []string) {
	dir, err := syscall.Getwd()
	for err == nil && !slices.Contains(dirs, dir) {
		dirs = append(dirs, dir)
		dir = filepath.Dir(dir)
	}
	return dirs
}

// mainCheckout returns the folder of the repository's first working tree, if we are in a linked one.
func mainCheckout() []string {
	for _, dir := range upward() {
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// load decodes a file on top of what is in settings already, so that the last of several
// files wins. One that is missing, empty or a folder adds nothing.
func load[T any](path string, decode func([]byte, *T) error, settings *T) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return nil
	}
	// A secrets manager may serve .env through a pipe, and what we read the agent would lack.
	if err != nil || !info.Mode().IsRegular() {
		return unreadable(path)
	}
	data, err := os.ReadFile(path)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil || len(data) > 0 && decode(data, settings) != nil {
		return unreadable(path)
	}
	return nil
}

// unreadable leaves out the decoder's error, which may quote a key.
func unreadable(path string) error { return fmt.Errorf("%s cannot be read", path) }

// fromJSON also takes comments and trailing commas.
func fromJSON[T any](data []byte, settings *T) error {
	return json.Unmarshal(jsonc.ToJSON(data), settings)
}

// fromDotenv makes a value that refers to another variable invalid as a URL, since
// readers differ on whether they expand it.
func fromDotenv(data []byte, env *variables) (err error) {
	*env, err = godotenv.UnmarshalBytes(bytes.ReplaceAll(data, []byte("$"), []byte("\x7f")))
	return err
}

// checkBunDotenv fails if a variable that is not set stands in a .env file here. Claude Code
// and opencode are built with Bun, which loads these or not by how it was built.
func checkBunDotenv(name string) error { return checkDotenvsIn(name, ".") }

const (
	// A project's packages lie this deep, as in apps/backend.
	packageDepth = 2
	// mostPackages keeps the look at them from warming the caches that the agent is timed on.
	mostPackages = 500
)

// checkDotenvs is for a variable that we would set, and that all which the agent starts
// would inherit. The project's own programs would then pass over their .env, and send
// the key in it to our proxy's server.
func checkDotenvs(name string) error {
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
			if err := load(path, search, &mentioned); err != nil && dir == "." {
				return err
			}
			if mentioned {
				return fmt.Errorf("%s has %s, which it or its programs may read; export the variable if it is meant", path, name)
			}
		}
	}
	return nil
}

// flagValues returns what follows each of these flags, as "-m x", "-mx" or "--model=x",
// and the index of the argument after the last of them.
func flagValues(args []string, flags ...string) (values []string, end int) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		for _, flag := range flags {
			rest, matches := strings.CutPrefix(args[i], flag)
			isShort := !strings.HasPrefix(flag, "--")
			if matches && rest == "" && i+1 < len(args) {
				i++
				values, end = append(values, args[i]), i+1
				break
			}
			if matches && rest != "" && (isShort || rest[0] == '=') {
				values, end = append(values, strings.TrimPrefix(rest, "=")), i+1
				break
			}
		}
	}
	return values, end
}

// anyFlag returns the first of these flags or words that is among the arguments, or "".
func anyFlag(args []string, flags ...string) string {
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(flags, name) {
			return name
		}
	}
	return ""
}

// subcommand returns the first argument that is neither a flag nor a flag's value, or "".
// switches are the flags that take no value.
func subcommand(args []string, switches ...string) string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			return arg
		}
		hasValue := strings.Contains(arg, "=") || !strings.HasPrefix(arg, "--") && len(arg) > len("-x")
		if !hasValue && !slices.Contains(switches, arg) {
			i++
		}
	}
	return ""
}
