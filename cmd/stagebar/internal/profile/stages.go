package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/words"
	"github.com/stagebar/stagebar/otelpack"
)

// checkPatterns tells of a rule that left nothing out, which is likely a typing error.
func (p *Profiler) checkPatterns() {
	if !p.Ignores || p.tree == nil {
		return
	}
	for _, pattern := range p.Patterns {
		matched := func(skip otelpack.Skip) bool { return strings.HasSuffix(skip.Reason, ": "+pattern) }
		if !strings.HasPrefix(pattern, "!") && !slices.ContainsFunc(p.tree.Skipped, matched) {
			p.Say(fmt.Sprintf("--ignore %s left nothing out", pattern))
		}
	}
}

func (c Config) walkOptions() []otelpack.WalkOption {
	return []otelpack.WalkOption{
		otelpack.WithSizes(), otelpack.WithIgnores(c.Ignores), otelpack.WithIgnorePatterns(c.Patterns...),
		otelpack.WithIgnoreFiles(c.IgnoreFiles...), otelpack.WithoutPaths(c.OwnPaths...),
	}
}

// Check returns what is wrong with the root or the rules. It starts a walk that is already
// cancelled, which checks both and then stops, so no cache is warmed before the timed passes.
func (c Config) Check(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := otelpack.Walk(ctx, c.Root, c.walkOptions()...); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (p *Profiler) walk(ctx context.Context, opts ...otelpack.WalkOption) error {
	tree, err := otelpack.Walk(ctx, p.Root, append(opts, p.walkOptions()...)...)
	if err == nil {
		p.tree = tree
	}
	return err
}

func (p *Profiler) pack(ctx context.Context, opts ...otelpack.PackOption) error {
	opts = append(opts, otelpack.WithCap(p.Cap), otelpack.WithSuffixes(p.Suffixes...),
		otelpack.WithTokenCounter(p.CountTokens), otelpack.WithFileList())
	if p.Secrets {
		opts = append(opts, otelpack.WithSecrets())
	}
	packed, err := otelpack.Pack(ctx, p.prompt, p.tree, opts...)
	if err == nil {
		p.packed = packed
	}
	return err
}

func (p *Profiler) parse(ctx context.Context, a answer, opts ...otelpack.Option) (text string, err error) {
	_, span := otelpack.Start(ctx, otelpack.StageParse, opts...)
	defer span.End()
	span.AddBytes(int64(len(a.body)))
	reply, err := p.wire.read(a)
	span.SetError(err)
	// Only the first reply can show a cut prompt. Later, a server may count only what was not in its cache.
	if !p.replied && !p.wire.isMock && reply.wasCut(p.packed.Bytes) {
		p.note(fmt.Sprintf("The server read only %s of a prompt of %s, "+
			"so it seems to have cut the prompt to fit its context. "+
			"Lower --cap, or give the model a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH).",
			words.Count(reply.inputTokens.N(), "token"), words.Bytes(p.packed.Bytes)))
	}
	p.replied = true
	return reply.text, err
}

// apply fails the run only if the user's own patch does not apply. A bad patch from a model
// is one of the things measured, and becomes a note.
func (p *Profiler) apply(ctx context.Context, patch []byte, opts ...otelpack.ApplyOption) error {
	if p.Patch == nil && !bytes.Contains(patch, []byte("@@")) && !bytes.Contains(patch, []byte("diff --git")) {
		p.note("The reply held no patch, so nothing was applied.")
		return nil
	}
	_, err := otelpack.Apply(ctx, p.Root, patch, opts...)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case p.Patch != nil:
		return fmt.Errorf("the patch does not apply: %w", err)
	case errors.Is(err, otelpack.ErrNoPatch):
		p.note("The reply held no patch, so nothing was applied.")
	default:
		// The error quotes the reply, so it is said and not recorded.
		p.note("The patch in the reply was refused.")
		p.Say("the patch in the reply does not apply: " + err.Error())
	}
	return nil
}

func (p *Profiler) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}
