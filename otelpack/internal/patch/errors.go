package patch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The refusals that a caller can act on.
var (
	ErrNoPatch     = errors.New("the text holds no unified diff")
	ErrOtherFormat = errors.New("only unified diffs are read")
	ErrStale       = errors.New("stale")
	ErrAmbiguous   = errors.New("ambiguous")
)

// otherFormats are the other ways in which models write an edit. Passing over one
// as prose would apply half of the reply.
var otherFormats = []struct {
	name string
	line *regexp.Regexp
}{
	{"a SEARCH/REPLACE block", regexp.MustCompile(`^(<{3,}|-{5,}) ?(SEARCH|ORIGINAL)>?$`)},
	{"an apply_patch envelope (*** Begin Patch)", regexp.MustCompile(`^\*\*\* (Update|Add|Delete) File: `)},
	{"a context diff", regexp.MustCompile(`^\*\*\* \d+(,\d+)? \*\*\*\*$`)},
	{"a combined diff of a merge", regexp.MustCompile(`^diff --(cc|combined) `)},
	{"a tool call in XML", regexp.MustCompile(`^<(old_str|old_string|replace_in_file|write_to_file)>`)},
}

// normalDiffCommand is a line such as "3c3", as from diff without options.
var normalDiffCommand = regexp.MustCompile(`^\d+(,\d+)?[acd]\d+(,\d+)?$`)

// otherFormat returns the name of the format that a line belongs to, or nothing.
func otherFormat(line string) string {
	for _, format := range otherFormats {
		if format.line.MatchString(line) {
			return format.name
		}
	}
	return ""
}

// otherFormat is that of the current line, which may be indented in a list.
func (p *parser) otherFormat() string {
	line, next := strings.TrimSpace(p.lines[p.at]), strings.TrimSpace(p.line(p.at+1))
	if normalDiffCommand.MatchString(line) && (strings.HasPrefix(next, "<") || strings.HasPrefix(next, ">")) {
		return "a normal diff"
	}
	return otherFormat(line)
}

func (p *parser) hasMoreDiffs() bool {
	return slices.ContainsFunc(p.lines[p.at:], func(line string) bool { return strings.HasPrefix(line, "+++ ") })
}

// otherFormatError is [ErrOtherFormat], and in a text without any diff [ErrNoPatch] too.
type otherFormatError struct {
	name  string
	alone bool
}

func (e otherFormatError) Error() string {
	return fmt.Sprintf("this is %s, and %v", e.name, ErrOtherFormat)
}

func (e otherFormatError) Is(target error) bool {
	return target == ErrOtherFormat || target == ErrNoPatch && e.alone
}
