package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

const (
	maxPatch = 64 << 20
	devNull  = "/dev/null"
	bom      = "\uFEFF"
)

// ErrNoPatch says that the text holds no diff.
var ErrNoPatch = errors.New("the text holds no unified diff")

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
	lines  []string // without their line endings
	hasCR  []bool
	at     int
	files  []File
	inHead bool   // between "diff --git" and its first hunk
	fence  string // the line that opened the fence that we are in
	crlf   bool   // the patch itself has CRLF endings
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

func (p *parser) step() error {
	line := p.lines[p.at]
	switch {
	case strings.HasPrefix(line, "diff --git "):
		p.files = append(p.files, gitFile(strings.TrimPrefix(line, "diff --git ")))
		p.inHead, p.crlf = true, p.hasCR[p.at]
	case p.namesFiles(p.at):
		p.readNames()
		if p.at += 2; isChange(p.line(p.at)) && !p.namesFiles(p.at) { // The @@ was left out.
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
		p.fence = ""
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
	return line[0] == '+' || !isListItem(line) && !strings.HasPrefix(line, "--")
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
	file.Hunks, p.inHead = append(file.Hunks, hunk), false
	return nil
}

func (p *parser) namesFiles(i int) bool {
	return strings.HasPrefix(p.line(i), "--- ") && strings.HasPrefix(p.line(i+1), "+++ ")
}

func (p *parser) readNames() {
	named := pathPair(p.lines[p.at][4:], p.lines[p.at+1][4:])
	p.crlf = p.hasCR[p.at]
	if p.inHead {
		p.inHead = false
		// A header with no hunks, such as a rename's, may come before another file's names.
		last := &p.files[len(p.files)-1]
		if last.named && strings.HasSuffix(named.New, last.New) ||
			last.prefixed && (last.Old == "" && strings.HasSuffix(named.New, "/"+last.New) || last.New == "" && strings.HasSuffix(named.Old, "/"+last.Old)) {
			return
		}
		if !last.named && (last.Old+last.New == "" || last.mentions(named.Old) || last.mentions(named.New)) {
			last.Old, last.New, last.prefixed = named.Old, named.New, named.prefixed
			return
		}
	}
	p.files = append(p.files, named)
}

func (f *File) mentions(path string) bool { return path != "" && (path == f.Old || path == f.New) }

func (p *parser) readGitHeader(line string) error {
	file := &p.files[len(p.files)-1]
	words := strings.SplitN(line, " ", 3)
	if len(words) < 2 {
		return nil
	}
	rest := words[len(words)-1]
	switch words[0] + " " + words[1] {
	case "rename from", "copy from":
		file.Old, file.named, file.copies = unquote(rest), true, words[0] == "copy"
	case "rename to", "copy to":
		file.New = unquote(rest)
	case "deleted file":
		file.New = ""
	case "new file":
		file.Old = ""
		return file.setMode(strings.TrimPrefix(rest, "mode"))
	case "new mode":
		return file.setMode(rest)
	default:
		file.exact = file.exact || words[0] == "index" && !p.crlf
	}
	return nil
}

func (f *File) setMode(octal string) error {
	mode, err := strconv.ParseUint(strings.TrimSpace(octal), 8, 32)
	if err == nil && mode>>12 != 0o10 && mode>>12 != 0 {
		return errors.New("links and submodules are not supported")
	}
	f.mode = fs.FileMode(mode) & fs.ModePerm
	return nil
}

// gitFile reads the paths after "diff --git". With spaces in them, they can be
// told apart only where they are equal; otherwise later lines give them.
func gitFile(paths string) File {
	if middle := len(paths) / 2; middle > 0 && paths[middle] == ' ' {
		if file := pathPair(paths[:middle], paths[middle+1:]); file.Old == file.New {
			return file
		}
	}
	if old, updated, _ := strings.Cut(paths, " "); !strings.Contains(updated, " ") {
		return pathPair(old, updated)
	}
	return File{}
}

func pathPair(old, updated string) File {
	old, updated = unquote(old), unquote(updated)
	file := File{Old: old, New: updated}
	bareOld, hasA := strings.CutPrefix(old, "a/")
	bareNew, hasB := strings.CutPrefix(updated, "b/")
	switch {
	case (hasA || old == "") && (hasB || updated == ""), old != updated && bareOld == bareNew:
		file = File{Old: bareOld, New: bareNew, prefixed: true}
	case len(old) > 2 && len(updated) > 2 && old[0] != updated[0] && old[1] == '/' && old[1:] == updated[1:]:
		file = File{Old: old[2:], New: old[2:], prefixed: true} // git's other prefixes, such as i/ and w/
	}
	return file
}

// unquote drops a timestamp and git's quoting. /dev/null is no path.
func unquote(path string) string {
	path, _, _ = strings.Cut(path, "\t")
	path = strings.TrimSpace(path)
	if plain, err := strconv.Unquote(path); err == nil {
		path = plain
	}
	if path == devNull || path == "a"+devNull || path == "b"+devNull {
		return ""
	}
	return path
}
