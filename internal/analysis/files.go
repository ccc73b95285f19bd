package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// File is a row of files.csv.
type File struct {
	Path           string // a pruned folder's ends in a slash
	Bytes          maybe.Int
	PackedBytes    int64
	Status, Reason string
}

// Folder adds up the files that the walk found under one folder.
type Folder struct {
	Path               string // ends in a slash; "./" for the files at the top
	Files              int64
	Bytes, PackedBytes int64
	LeftOut            int64 // files that did not fit
	LeftOutBytes       int64
}

func (f *Folder) add(file File) {
	f.Files++
	f.Bytes += file.Bytes.N()
	f.PackedBytes += file.PackedBytes
	if file.Status == "over_cap" {
		f.LeftOut++
		f.LeftOutBytes += file.Bytes.N()
	}
}

// Folders returns the total under parent, and its folders by the larger of
// their shares of the files and of the bytes. What the walk skipped has no size,
// cost nothing, and is not counted.
func Folders(files []File, parent string) (total Folder, folders []Folder) {
	index := map[string]int{}
	for _, file := range files {
		rest, inside := strings.CutPrefix(file.Path, parent)
		if !inside || !file.Bytes.Known() {
			continue
		}
		path := "./"
		if name, _, nested := strings.Cut(rest, "/"); nested {
			path = file.Path[:len(parent)+len(name)+1]
		}
		if _, ok := index[path]; !ok {
			index[path], folders = len(folders), append(folders, Folder{Path: path})
		}
		folders[index[path]].add(file)
		total.add(file)
	}
	slices.SortStableFunc(folders, func(a, b Folder) int { return cmp.Compare(b.shareOf(total), a.shareOf(total)) })
	return total, folders
}

func (f Folder) shareOf(total Folder) float64 {
	return max(float64(f.Files)/float64(total.Files), float64(f.Bytes)/float64(max(total.Bytes, 1)))
}

// Dominant returns the deepest folder that holds most of the tree, but not all.
func Dominant(files []File) (dominant Folder, ok bool) {
	whole, folders := Folders(files, "")
	for need := 0.5; len(folders) > 0 && folders[0].Path != "./" && folders[0].shareOf(whole) > need; {
		if folders[0].Files < whole.Files {
			dominant, ok = folders[0], true
			need = max(0.5, 0.9*dominant.shareOf(whole))
		}
		_, folders = Folders(files, folders[0].Path)
	}
	return dominant, ok
}
