package replica

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Some tools write the repository's own path into what they generate. Left as it is, the copy would run
// the original's code, or build into the original. Reading every file to find those would double the
// time of a copy, so each tool has a row.

// generator says which files of a tool's folder may hold that path.
type generator struct {
	marker   string   // the file by which its folder is known
	folders  []string // all files in a folder of such a name
	suffixes []string
}

var generators = []generator{
	// Python's virtual environment: its scripts, and what "pip install -e" leaves.
	{"pyvenv.cfg", []string{"bin", "Scripts"}, []string{".pth", ".egg-link", "_finder.py", "direct_url.json"}},
	{".modules.yaml", []string{".bin"}, nil}, // pnpm's node_modules
	{"CMakeCache.txt", nil, []string{".txt", ".cmake", ".make", ".ninja", "Makefile", "Makefile2", ".d", ".json"}},
}

// largestGenerated is more than any of those files has.
const largestGenerated = 16 << 20

// mendGenerated turns the repository's paths in those files into the copy's.
func (c *Copy) mendGenerated(folders []folder) error {
	var tool *generator
	var top string // of its folder
	for _, f := range folders {
		if tool == nil || !holds(top, f.path) {
			tool, top = generatorOf(f), f.path
		}
		for _, entry := range f.entries {
			if tool == nil || !tool.mayHoldPath(f.path, entry) {
				continue
			}
			if err := unlessGone(c.mendFile(c.place(filepath.Join(f.path, entry.Name())), entry)); err != nil {
				return err
			}
		}
	}
	return nil
}

// generatorOf returns nil for any other folder, and for the top of a working tree, whose files are the user's.
func generatorOf(f folder) *generator {
	for i, tool := range generators {
		isMarked := slices.ContainsFunc(f.entries, func(entry fs.FileInfo) bool { return entry.Name() == tool.marker })
		if isMarked && topAround(f.path) != f.path {
			return &generators[i]
		}
	}
	return nil
}

func (g *generator) mayHoldPath(dir string, file fs.FileInfo) bool {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(file.Name(), suffix) }
	return file.Mode().IsRegular() && file.Size() <= largestGenerated &&
		(slices.Contains(g.folders, filepath.Base(dir)) || slices.ContainsFunc(g.suffixes, hasSuffix))
}

// mendFile leaves a binary file as it is, since a longer path would break it.
func (c *Copy) mendFile(path string, info fs.FileInfo) error {
	text, err := os.ReadFile(path)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return err
	}
	mapped := c.Map(string(text))
	if mapped == string(text) {
		return nil
	}
	return cmp.Or(os.Remove(path), os.WriteFile(path, []byte(mapped), 0o600), setModeAndTime(path, info))
}
