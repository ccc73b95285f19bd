package otelpack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/otelpack/internal/text"
)

// Packed is what [Pack] wrote.
type Packed struct {
	Bytes     int64        // the whole prompt
	BytesRead int64        // from files, including what was only sniffed
	Tokens    int64        // -1 without [WithTokenCounter]
	Files     []PackedFile // one for each file of the tree, in its order
}

// PackedFile is what became of one file.
type PackedFile struct {
	File              // its Size is filled in if the file was opened
	PackedBytes int64 // what it took of the cap, its header included
	Status      Status
	Reason      string // why it was skipped
}

// Status says how much of a file is in the prompt.
type Status string

// The statuses.
const (
	StatusPacked  Status = "packed"   // all of it
	StatusCut     Status = "cut"      // its beginning
	StatusOverCap Status = "over_cap" // none, for want of room; it was not read
	StatusSkipped Status = "skipped"  // none, for the reason given
)

// Pack writes the tree's text files to w, each under a line that gives its path,
// as a span of stage pack. It streams, writes valid UTF-8, and stops reading at
// the cap.
//
// It skips binary files, unreadable ones and those that usually hold secrets.
// UTF-16 with a byte order mark is text.
func Pack(ctx context.Context, w io.Writer, tree *Tree, opts ...PackOption) (Packed, error) {
	cfg := newConfig()
	for _, opt := range opts {
		opt.applyPack(&cfg)
	}
	packCtx, span := cfg.start(ctx, StagePack)
	packed, err := cfg.pack(packCtx, span, w, tree)
	if err == nil && cfg.listFiles {
		span.list.Publish(listOf(tree, packed.Files))
	}
	if err == nil && cfg.countTokens != nil {
		packed.Tokens, err = cfg.tokens(ctx, tree.Root, packed.Files)
	}
	return packed, err
}

// pack writes the prompt, and ends the span.
func (c *config) pack(ctx context.Context, span *Span, w io.Writer, tree *Tree) (packed Packed, err error) {
	defer span.End()
	defer func() { span.SetError(err) }()

	packed.Tokens = -1
	if tree == nil {
		return packed, errors.New("cannot pack a nil tree")
	}
	if c.cap < 0 {
		return packed, fmt.Errorf("the cap is %d bytes, and cannot be negative", c.cap)
	}
	room := c.cap
	if room == 0 {
		room = math.MaxInt64
	}
	prompt := newPromptWriter(ctx, w, tree.Root, c.secrets)
	packed.Files = make([]PackedFile, 0, len(tree.Files))
	included := 0
	for _, file := range tree.Files {
		result := PackedFile{File: file, Status: StatusSkipped, Reason: c.reasonToSkip(file.Path)}
		if result.Reason == "" {
			result, err = prompt.add(file, room)
			if err != nil {
				break
			}
		}
		packed.Files = append(packed.Files, result)
		packed.Bytes += result.PackedBytes
		room -= result.PackedBytes
		if result.Status == StatusCut || result.Status == StatusOverCap {
			room = 0 // A later, smaller file must not slip in.
		}
		if result.PackedBytes > 0 {
			included++
		}
	}
	if err == nil {
		err = prompt.flush()
	}
	packed.BytesRead = prompt.files.BytesRead
	span.AddBytes(packed.Bytes)
	span.span.SetAttributes(names.BytesReadKey.Int64(packed.BytesRead),
		names.FilesKey.Int(included), names.SkippedKey.Int(len(packed.Files)-included))
	return packed, err
}

func (c *config) reasonToSkip(path string) string {
	if !c.secrets && text.IsSecretPath(path) {
		return text.ErrSecret.Error()
	}
	if len(c.suffixes) > 0 && !slices.ContainsFunc(c.suffixes, func(suffix string) bool {
		return len(path) >= len(suffix) && strings.EqualFold(path[len(path)-len(suffix):], suffix)
	}) {
		return "another suffix"
	}
	return ""
}
