package otelpack

import (
	"context"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelpack/internal/patch"
)

// The refusals of [Apply] that errors.Is can tell, so that an agent can ask the
// model for the right thing.
var (
	// ErrNoPatch says that the text holds no unified diff.
	ErrNoPatch = patch.ErrNoPatch
	// ErrOtherFormat says that the text holds an edit in a format that is not read,
	// such as a SEARCH/REPLACE block. The error names the format.
	ErrOtherFormat = patch.ErrOtherFormat
	// ErrStale says that a hunk's lines are not in the file.
	ErrStale = patch.ErrStale
	// ErrAmbiguous says that a hunk fits in several places, and does not say which.
	ErrAmbiguous = patch.ErrAmbiguous
)

// Applied is what [Apply] changed.
type Applied struct {
	Files []string // each path written or removed, relative to the root, in order
	Hunks int
}

// Apply applies a unified diff to the files under root, as a span of stage apply.
//
// It takes diffs as models write them: among prose and fences, with wrong counts
// and line numbers, a bare @@, or CRLF on either side. A hunk is placed by its
// content. Between equal matches its heading decides, as in "@@ -13,2 +13,2 @@
// func Add(", and then its stated line. A hunk that is stale or still ambiguous is
// refused, with its file and number.
//
// Either every file changes or none does. Modes and line endings are kept, and
// nothing is written outside root, to a symbolic link or into .git. A patch may
// have up to 64 MiB, and a file that it changes up to 256 MiB.
//
// Each file is at every instant its old or its new self. If the process is killed,
// some files may be new and others old, a renamed one may be under both names, and
// files named .stagebar-* may lie beside them. Those can be deleted.
func Apply(ctx context.Context, root string, diff []byte, opts ...ApplyOption) (Applied, error) {
	cfg := newConfig()
	for _, opt := range opts {
		opt.applyApply(&cfg)
	}
	ctx, span := cfg.start(ctx, StageApply)
	defer span.End()
	span.AddBytes(int64(len(diff)))

	files, err := patch.Parse(diff)
	var applied Applied
	if err == nil {
		applied.Files, err = patch.Apply(ctx, root, cfg.outputDir, files)
	}
	if err != nil {
		span.SetError(err)
		return Applied{}, err
	}
	for _, file := range files {
		applied.Hunks += len(file.Hunks)
	}
	span.span.SetAttributes(names.FilesKey.Int(len(applied.Files)))
	return applied, nil
}
