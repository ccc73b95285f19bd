package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	maxPatch = 64 << 20
	devNull  = "/dev/null"
	bom      = "\uFEFF"
)

// File is the change to one file.
type File struct {
	Old, New string // empty for a file that is created, or deleted
	Hunks    []Hunk

	copies   bool        // Old stays
	named    bool        // a rename or copy line gave the paths
	prefixed bool        // the paths had a/ and b/
	exact    bool        // git wrote it, so its line endings are meant
	mode     fs.FileMode // a new mode, or 0
}

type parser struct {
	lines      []string // without their line endings
	hasCR      []bool
	at         int
	files      []File
	inHead     bool   // between "diff --git" and its first hunk
	fence      string // the line that opened the fence that we are in
	afterFence bool   // a fence has closed since the last hunk
	crlf       bool   // the patch itself has CRLF endings
}

// Parse finds the diffs in text.
func Parse(text []byte) ([]File, error) {
	if len(text) > maxPatch {
		return nil, errors.New("the patch is over the limit of 64 MiB")
	}
	p := &parser{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), bom)) {
		line, hasCR := strings.CutSuffix(strings.TrimSuffix(line, "\n"), "\r")
		p.lines, p.hasCR = append(p.lines, line), append(p.hasCR, hasCR)
	}
	for p.at < len(p.lines) {
		line := p.at + 1
		if err := p.step(); err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w", line, err)
		}
	}
	if len(p.files) == 0 {
		return nil, ErrNoPatch
	}
	for _, f := range p.files {
		if f.Old == "" && f.New == "" {
			return nil, errors.New("a diff in the patch names no file")
		}
		if len(f.Hunks) == 0 && f.Old == f.New && f.mode == 0 {
			return nil, fmt.Errorf("%s: the patch names the file but has no hunk for it", f.New)
		}
	}
	return p.files, nil
}

func (p *parser) line(i int) string {
	if i < len(p.lines) {
		return p.lines[i]
	}
	return ""
}

// step reads a file's header, a hunk, or one line of what surrounds them.
func (p *parser) step() error {
	line := p.lines[p.at]
	switch {
	case strings.HasPrefix(line, "diff --git "):
		p.files = append(p.files, gitFile(strings.TrimPrefix(line, "diff --git ")))
		p.inHead, p.crlf = true, p.hasCR[p.at]
	case p.namesFiles(p.at):
		p.readNames()
		p.at += 2
		if isChange(p.line(p.at)) && !p.namesFiles(p.at) { // The @@ was left out.
			return p.addHunk("")
		}
		return nil
	case strings.HasPrefix(line, "@@"):
		p.at++
		return p.addHunk(line)
	case line == "GIT binary patch", strings.HasPrefix(line, "Binary files ") && strings.HasSuffix(line, " differ"):
		return errors.New("binary patches are not supported")
	case isFence(line) && p.fence == "":
		p.fence = line
	case isFence(line):
		p.fence, p.afterFence = "", true
	case p.otherFormat() != "":
		return otherFormatError{p.otherFormat(), len(p.files) == 0 && !p.hasMoreDiffs()}
	case p.isStray(line):
		return errors.New("this looks like a change, but it is indented or outside any hunk")
	case p.inHead:
		if err := p.readGitHeader(line); err != nil {
			return err
		}
	}
	p.at++
	return nil
}

func isFence(line string) bool {
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// isStray reports whether passing over a line as prose could leave a change half made.
func (p *parser) isStray(line string) bool {
	if strings.HasPrefix(strings.TrimSpace(line), "--- ") && strings.HasPrefix(strings.TrimSpace(p.line(p.at+1)), "+++ ") {
		return true
	}
	if len(p.files) == 0 || !isChange(line) || strings.Trim(line, "- ") == "" {
		return false
	}
	if p.fence != "" { // Another fence may hold a command, or code.
		return strings.Contains(p.fence, "diff") || strings.Contains(p.fence, "patch") || strings.Trim(p.fence, "`~ ") == ""
	}
	if isListItem(line) {
		// Without a fence to end the diff, "+ x" may be a line of it.
		return line[0] == '+' && !p.afterFence
	}
	return !strings.HasPrefix(line, "--") // an option, or a signature
}

func (p *parser) addHunk(header string) error {
	if len(p.files) == 0 {
		return errors.New("a hunk comes before any --- and +++ lines that name its file")
	}
	hunk, counted := p.readHunk(header)
	if p.fence != "" && !counted && !slices.ContainsFunc(p.lines[p.at:], isFence) {
		return errors.New("the text is cut off inside this hunk")
	}
	file := &p.files[len(p.files)-1]
	file.Hunks = append(file.Hunks, hunk)
	p.inHead, p.afterFence = false, false
	return nil
}
