package rewrite

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Paths says which folders have moved, and where to. The zero value moves nothing.
type Paths struct {
	moves []move // the longest first, as one folder may lie in another
}

type move struct {
	from, to string
	pattern  *regexp.Regexp
}

// NewPaths takes each folder's new path, by its old one. A new path is written as it is, so it
// must be plain: see [PlainPath].
func NewPaths(moves map[string]string) (p Paths) {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, folder := range slices.SortedFunc(maps.Keys(moves), longestFirst) {
		if folder == filepath.Dir(folder) { // Every path begins with the root.
			continue
		}
		for _, from := range Spellings(folder) {
			p.moves = append(p.moves, move{from, filepath.ToSlash(moves[folder]), patternOf(from)})
		}
	}
	return p
}

// PlainPath returns a path with "_" for each character that a shell or JSON would need quoted.
func PlainPath(path string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == filepath.Separator || strings.ContainsRune("/._-+@", c) {
			return c
		}
		return '_'
	}, path)
}

// Spellings returns the ways in which a shell command may name a folder.
func Spellings(folder string) []string {
	home, _ := os.UserHomeDir() // Without one, "~" leads nowhere.
	below, inHome := strings.CutPrefix(folder, home+string(filepath.Separator))
	if !inHome || home == "" {
		return []string{folder}
	}
	return []string{folder, "~/" + below, "$HOME/" + below, "${HOME}/" + below}
}

// patternOf matches a path, also as a tool call's arguments have it, which are JSON inside a string.
func patternOf(path string) *regexp.Regexp {
	var pattern strings.Builder
	for i, c := range path {
		switch {
		case c == '/' && i == 0:
			pattern.WriteString(`\\*/`)
		case c == '/' || c == '\\':
			pattern.WriteString(`[\\/]+`)
		case i == 0:
			pattern.WriteString(regexp.QuoteMeta(string(c)))
		default:
			fmt.Fprintf(&pattern, `(?:\\*%s|`, regexp.QuoteMeta(string(c)))
			for _, unit := range utf16.Encode([]rune{c}) {
				fmt.Fprintf(&pattern, `\\+u(?i:%04x)`, unit)
			}
			pattern.WriteString(")")
		}
	}
	return regexp.MustCompile(pattern.String())
}

var (
	// A path goes on from what stands before it in src/app, ./app, $(pwd)/app and http://app.
	continues = regexp.MustCompile(`(?:[\pL\pN_.~*)}]|[^\\]:\\*/)$`)
	// It begins anew after an escaped line end or sign, and after a flag, as in -I/app.
	beginsAnew = regexp.MustCompile(`(?:\\[nrt]|\\u00[0-3][[:xdigit:]]|(?:^|[\s"'=])-\pL)$`)
	// /app is not in /application, /app-2 or /app.git.
	nameGoesOn = regexp.MustCompile(`^(?:[\pL\pN_+@-]|\.[\pL\pN])`)
)

// LookAround is how many bytes on each side of a path tell whether it is one.
const LookAround = 8

// Find returns the edits that move the paths in text, in order.
func (p Paths) Find(text string) (edits []Edit) {
	if !strings.ContainsAny(text, `/\`) {
		return nil
	}
	for _, m := range p.moves {
		for _, at := range m.pattern.FindAllStringIndex(text, -1) {
			before, after := text[max(at[0]-LookAround, 0):at[0]], text[at[1]:min(at[1]+LookAround, len(text))]
			if (!continues.MatchString(before) || beginsAnew.MatchString(before)) && !nameGoesOn.MatchString(after) {
				edits = append(edits, Edit{at[0], at[1], m.to})
			}
		}
	}
	return Disjoint(edits)
}

// Disjoint sorts edits, and keeps the first of those that overlap.
func Disjoint(edits []Edit) []Edit {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	done := 0
	return slices.DeleteFunc(edits, func(e Edit) bool {
		overlaps := e.Start < done
		if !overlaps {
			done = e.End
		}
		return overlaps
	})
}

var (
	escapes = regexp.MustCompile(`\\+u[[:xdigit:]]{0,4}|[^\x00-\x7f]`)
	slashes = strings.NewReplacer(`\`, "", "/", "")
)

// MayEndInPath reports whether what follows text could make its end one of the paths, or show that it is none.
func (p Paths) MayEndInPath(text string) bool {
	// Escapes and separators have many spellings, so only what is left without them is compared.
	bare := func(text string) string { return slashes.Replace(escapes.ReplaceAllString(text, "")) }
	if len(p.moves) > 0 && strings.ContainsAny(text[max(len(text)-1, 0):], `/\`) {
		return true
	}
	const mostBytesForOne = 14 // a character as two escapes, each escaped again
	for _, m := range p.moves {
		tail, path := text[max(len(text)-mostBytesForOne*len(m.from), 0):], bare(m.from)+"."
		for i := range len(tail) {
			if tail[i] == m.from[0] && strings.HasPrefix(path, bare(tail[i:])) {
				return true
			}
		}
	}
	return false
}
