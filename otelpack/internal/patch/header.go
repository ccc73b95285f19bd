package patch

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

func (p *parser) namesFiles(i int) bool {
	return strings.HasPrefix(p.line(i), "--- ") && strings.HasPrefix(p.line(i+1), "+++ ")
}

// readNames reads a pair of --- and +++ lines, which either completes a git
// header or starts a file.
func (p *parser) readNames() {
	named := pathPair(p.lines[p.at][4:], p.lines[p.at+1][4:])
	p.crlf = p.hasCR[p.at]
	if p.inHead {
		p.inHead = false
		// A header with no hunks, such as a rename's, may come before another file's names.
		last := &p.files[len(p.files)-1]
		if last.named && strings.HasSuffix(named.New, last.New) ||
			last.prefixed && (last.Old == "" && strings.HasSuffix(named.New, "/"+last.New) ||
				last.New == "" && strings.HasSuffix(named.Old, "/"+last.Old)) {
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

// readGitHeader reads a line between "diff --git" and the names.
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
	const typeBits, regularFile = 0o170000, 0o100000
	mode, err := strconv.ParseUint(strings.TrimSpace(octal), 8, 32)
	if err == nil && mode&typeBits != regularFile && mode&typeBits != 0 {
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

// pathPair takes git's prefixes off two paths, where both agree that they are prefixes.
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
