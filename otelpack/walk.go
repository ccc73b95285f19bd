package otelpack

import (
	"context"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelpack/internal/tree"
)

// Tree is what [Walk] found. A caller may reorder or drop Files before [Pack].
type Tree struct {
	Root    string
	Files   []File // in order of path
	Skipped []Skip // in order of path
	// Rules is a digest of the ignore rules that were in force. It is the same in
	// two checkouts of a repository, and empty with ignores off.
	Rules string
	// Patterns are those rules, each as "FILE: PATTERN", to tell why two digests differ.
	Patterns []string
}

// File is a regular file of a [Tree].
type File struct {
	Path string // relative to the root, with slashes
	Size int64  // -1 without [WithSizes]
}

// Skip is a file or a whole folder that the walk left out.
type Skip struct {
	Path   string // a folder's ends in a slash
	Reason string // for a rule, "FILE:LINE: PATTERN"
}

// Walk lists the files under root, as a span of stage walk.
//
// With ignores on, they are those of "git ls-files -co --exclude-standard" in a
// repository with nothing tracked, less the folders node_modules, dist, .venv and
// __pycache__, and what .stagebarignore names. With ignores off only .git is left
// out. Either way, the files of stagebar's own run folders are not listed.
//
// Symbolic links are not followed. They, special files and unreadable folders
// are reported in [Tree.Skipped], and do not end the walk.
func Walk(ctx context.Context, root string, opts ...WalkOption) (*Tree, error) {
	cfg := newConfig()
	for _, opt := range opts {
		opt.applyWalk(&cfg)
	}
	ctx, span := cfg.start(ctx, StageWalk)
	defer span.End()

	listing, err := tree.Walk(ctx, root, cfg.walk)
	if err != nil {
		span.SetError(err)
		return nil, err
	}
	t := &Tree{Root: root, Files: make([]File, 0, listing.Len()), Rules: listing.Digest, Patterns: listing.Rules}
	var bytes int64
	for entry := range listing.All() {
		if entry.Skip != "" {
			t.Skipped = append(t.Skipped, Skip{entry.Path, entry.Skip})
		} else {
			t.Files = append(t.Files, File{entry.Path, entry.Size})
			bytes += entry.Size
		}
	}
	if cfg.walk.Sizes {
		span.AddBytes(bytes)
	}
	span.span.SetAttributes(names.FilesKey.Int(len(t.Files)), names.SkippedKey.Int(len(t.Skipped)))
	return t, nil
}
