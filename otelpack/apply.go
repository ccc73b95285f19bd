package otelpack

import (
	"context"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelpack/internal/patch"
)

// ErrNoPatch is the error of [Apply] for text that holds no unified diff.
var ErrNoPatch = patch.ErrNoPatch

// Applied is what [Apply] changed.
type Applied struct {
	Files []string // each path written or removed, relative to the root, in order
	Hunks int
}

// Apply applies a unified diff to the files under root, as a span of stage apply.
//
// It takes diffs as models write them: among prose and fences, with wrong counts
// and line numbers, a bare @@, or CRLF on either side. A hunk is placed by its
// content, and its stated line decides only between equal matches. A hunk that
// is stale or still ambiguous is refused, with its file and number.
//
// Either every file changes or none does. Modes and line endings are kept, and
// nothing is written outside root, to a symbolic link or into .git. A patch may
// have up to 64 MiB, and a file that it changes up to 256 MiB.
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
