package otelpack

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/stagebar/stagebar/internal/instrument/filelist"
	"github.com/stagebar/stagebar/internal/model/maybe"
)

// WithFileList lists the tree's files, and what became of each, in files.csv of
// the local run. The report then says which folders took the cap. Of several packs
// the last is listed.
//
// The names reach no span and no collector. They need package exporters to be
// registered as a span processor, and not behind a batcher.
func WithFileList() PackOption {
	return packOption(func(c *config) { c.listFiles = true })
}

// AddFiles is [WithFileList] for an agent's own packer, on a span of [StagePack].
// On another stage it does nothing. A file without a Status counts as packed if it
// has PackedBytes, and else as over the cap.
func (s *Span) AddFiles(files ...PackedFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.files = append(s.files, files...)
	}
}

// listOf returns the rows for a pack of tree. It copies what the caller may change.
func listOf(tree *Tree, packed []PackedFile) filelist.Rows {
	root, _ := filepath.Abs(tree.Root) // Without it, some sizes stay unknown.
	packed, skipped := slices.Clone(packed), slices.Clone(tree.Skipped)
	return func() []filelist.File {
		for i, file := range packed {
			// Pack has not opened what did not fit, and the walk may have taken no sizes.
			if file.Size >= 0 {
				continue
			}
			if info, err := os.Lstat(filepath.Join(root, file.Path)); err == nil {
				packed[i].Size = info.Size()
			}
		}
		return rowsOf(packed, skipped)
	}
}

func rowsOf(packed []PackedFile, skipped []Skip) []filelist.File {
	rows := make([]filelist.File, 0, len(packed)+len(skipped))
	for _, file := range packed {
		row := filelist.File{
			Path: filepath.ToSlash(file.Path), PackedBytes: max(file.PackedBytes, 0),
			Status: string(file.status()), Reason: file.Reason,
		}
		if file.Size >= 0 {
			row.Bytes = maybe.Of(file.Size)
		}
		rows = append(rows, row)
	}
	for _, skip := range skipped {
		rows = append(rows, filelist.File{Path: skip.Path, Status: string(StatusSkipped), Reason: skip.Reason})
	}
	slices.SortStableFunc(rows, func(a, b filelist.File) int { return cmp.Compare(a.Path, b.Path) })
	return rows
}

func (f PackedFile) status() Status {
	switch {
	case f.Status != "":
		return f.Status
	case f.PackedBytes > 0:
		return StatusPacked
	default:
		return StatusOverCap
	}
}
