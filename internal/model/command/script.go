package command

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// inlineFlags has, for each interpreter, the short flags that give it code to run
	// and no script. They may stand in a cluster: "bash -lc", "perl -pe".
	inlineFlags = map[string]string{
		"sh": "cs", "python": "c", "node": "ep", "bun": "ep", "deno": "", "ruby": "e", "perl": "eE", "php": "r", "lua": "e",
	}
	scriptSuffixes = strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .php .lua")
	moduleName     = regexp.MustCompile(`^[\w.]+$`)
)

// IsInterpreter reports whether a family of programs runs scripts.
func IsInterpreter(family string) bool {
	_, interprets := inlineFlags[family]
	return interprets
}

// scriptOf returns an interpreter's script with the arguments that follow it, or nil.
func scriptOf(family string, args []string, comm string) []string {
	inline, interprets := inlineFlags[family]
	if !interprets {
		return nil
	}
	// After a flag that we do not know, an argument may be that flag's value. bun and
	// deno also take the name of one of the project's tasks.
	doubtful := family == "bun" || family == "deno"
	for i := 0; i < len(args); i++ {
		arg := args[i]
		isLong := strings.HasPrefix(arg, "--")
		isShort := strings.HasPrefix(arg, "-") && !isLong
		switch {
		case arg == "", arg == "-", arg == "--eval", arg == "--print", arg == "--command",
			strings.HasPrefix(arg, "--eval="), isShort && strings.ContainsAny(arg, inline):
			return nil
		case family == "python" && arg == "-m":
			if i+1 < len(args) && moduleName.MatchString(args[i+1]) {
				return args[i+1:]
			}
			return nil
		case slices.Contains(valueFlags, arg):
			i++
		case isLong, isShort:
			doubtful = !strings.Contains(arg, "=")
		case !doubtful, looksLikeScript(arg, comm):
			return args[i:]
		}
	}
	return nil
}

func looksLikeScript(arg, comm string) bool {
	folder := path.Base(path.Dir(arg))
	return slices.Contains(scriptSuffixes, path.Ext(arg)) || folder == "bin" || folder == ".bin" || path.Base(arg) == comm
}
