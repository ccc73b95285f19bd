package otelpack

import (
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/otelpack/internal/tree"
)

type config struct {
	providers instrument.Providers
	walk      tree.Options

	cap         int64
	suffixes    []string
	secrets     bool
	listFiles   bool
	countTokens func(string) (int, error)

	outputDir string
}

func newConfig() config { return config{walk: tree.Options{Ignores: true}, cap: work.DefaultCap} }

// WalkOption configures [Walk].
type WalkOption interface{ applyWalk(*config) }

// PackOption configures [Pack].
type PackOption interface{ applyPack(*config) }

// ApplyOption configures [Apply].
type ApplyOption interface{ applyApply(*config) }

// Option configures any function of this package.
type Option interface {
	WalkOption
	PackOption
	ApplyOption
}

type (
	option      func(*config)
	walkOption  func(*config)
	packOption  func(*config)
	applyOption func(*config)
)

func (o option) applyWalk(c *config)       { o(c) }
func (o option) applyPack(c *config)       { o(c) }
func (o option) applyApply(c *config)      { o(c) }
func (o walkOption) applyWalk(c *config)   { o(c) }
func (o packOption) applyPack(c *config)   { o(c) }
func (o applyOption) applyApply(c *config) { o(c) }

// WithTracerProvider records spans with provider. The default, and nil, is the
// global one or, if none is set, that of the span in the context.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return option(func(c *config) { c.providers.Traces = provider })
}

// WithMeterProvider records metrics with provider. The default, and nil, is the global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return option(func(c *config) { c.providers.Metrics = provider })
}

// WithIgnores turns all ignore rules on, which is the default, or off.
func WithIgnores(on bool) WalkOption {
	return walkOption(func(c *config) { c.walk.Ignores = on })
}

// WithIgnorePatterns adds rules in gitignore syntax, relative to the root.
func WithIgnorePatterns(patterns ...string) WalkOption {
	return walkOption(func(c *config) { c.walk.Patterns = append(c.walk.Patterns, patterns...) })
}

// WithIgnoreFiles adds the rules in files such as .cursorignore. A relative path
// is looked for in the root. A file that cannot be read fails the walk.
func WithIgnoreFiles(paths ...string) WalkOption {
	return walkOption(func(c *config) { c.walk.Files = append(c.walk.Files, paths...) })
}

// WithoutPaths leaves the program's own output files and folders out, even with
// ignores off, and without listing them as skipped.
func WithoutPaths(paths ...string) WalkOption {
	return walkOption(func(c *config) { c.walk.Hidden = append(c.walk.Hidden, paths...) })
}

// WithSizes takes the size of each file, which about doubles the cost of a walk.
// Without it the walk's bytes are unknown.
func WithSizes() WalkOption {
	return walkOption(func(c *config) { c.walk.Sizes = true })
}

// WithCap limits the whole prompt, headers included, to n bytes. The default is
// 750,000, and 0 is no cap.
func WithCap(n int64) PackOption {
	return packOption(func(c *config) { c.cap = n })
}

// WithSuffixes packs only the files whose names end in one of suffixes, in any
// letter case.
func WithSuffixes(suffixes ...string) PackOption {
	return packOption(func(c *config) { c.suffixes = append(c.suffixes, suffixes...) })
}

// WithSecrets also packs the files that usually hold secrets.
func WithSecrets() PackOption {
	return packOption(func(c *config) { c.secrets = true })
}

// WithTokenCounter counts the prompt's tokens, in a span of its own after the
// pack span. count gets the text in pieces, from several goroutines at once.
func WithTokenCounter(count func(text string) (int, error)) PackOption {
	return packOption(func(c *config) { c.countTokens = count })
}

// WithOutputDir writes the patched files under dir, which must exist, and leaves
// the root as it is.
func WithOutputDir(dir string) ApplyOption {
	return applyOption(func(c *config) { c.outputDir = dir })
}
