// Package cmdline finds flags in an agent's arguments, without knowing all the flags that it takes.
package cmdline

import (
	"slices"
	"strings"
)

// Values returns what follows each of these flags, as "-m x", "-mx" or "--model=x",
// and the index of the argument after the last of them.
func Values(args []string, flags ...string) (values []string, end int) {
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

// Find returns the first of these flags or words that is among the arguments, or "".
func Find(args []string, flags ...string) string {
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(flags, name) {
			return name
		}
	}
	return ""
}

// Subcommand returns the first argument that is neither a flag nor a flag's value, or "".
// switches are the flags that take no value.
func Subcommand(args []string, switches ...string) string {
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
