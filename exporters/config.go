package exporters

import (
	"errors"
	"fmt"
	"io"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/recorder"
)

type config struct {
	recorder.Config
	err error
}

func newConfig(opts []Option) (recorder.Config, error) {
	var c config
	c.Settings = map[string]string{}
	for _, opt := range opts {
		opt.apply(&c)
	}
	return c.Config, c.err
}

// Option configures [New] and [Setup].
type Option interface{ apply(*config) }

type option func(*config)

func (o option) apply(c *config) { o(c) }

// WithForward also sends each sampled span to next, untouched, through a queue of
// 32,768 spans. Those that do not arrive are counted in lost.forward. Shutdown
// shuts next down. The option can be repeated, and nil does nothing.
func WithForward(next sdktrace.SpanExporter) Option {
	return option(func(c *config) {
		if next != nil {
			c.Forward = append(c.Forward, next)
		}
	})
}

// WithWriter prints the ASCII report to w at shutdown.
func WithWriter(w io.Writer) Option {
	return option(func(c *config) { c.Report = w })
}

// WithSetting records a variable of the experiment, such as a model's name.
// "stagebar diff" refuses to compare runs that differ in more than one.
func WithSetting(key, value string) Option {
	return option(func(c *config) { c.Settings[key] = value })
}

// WithStage counts the spans whose name matches pattern as a stage: walk, pack,
// wire, parse, tool, apply or wait. In pattern, * is any text and ? any
// character. The first rule that matches wins.
func WithStage(pattern, stage string) Option {
	return option(func(c *config) {
		rule, err := dialect.NewRule(pattern, stage)
		c.Rules, c.err = append(c.Rules, rule), errors.Join(c.err, err)
	})
}

// WithContent keeps other instrumentation's prompts, replies, error texts and URL
// queries in trace.jsonl. By default they are left out, with keys and passwords,
// since run folders get shared. The tables and the report never have them.
func WithContent() Option {
	return option(func(c *config) { c.KeepContent = true })
}

// WithSpanLimit bounds memory: after n spans the run moves to earlier/ and a new
// one begins. That happens between turns, or at the latest a tenth past n. The
// default is a million.
func WithSpanLimit(n int) Option {
	return option(func(c *config) {
		c.SpanLimit = n
		if n < 1 {
			c.err = errors.Join(c.err, fmt.Errorf("the span limit is %d, and must be at least 1", n))
		}
	})
}

// WithDiskLimit keeps the folder near n bytes or below, by rolling the run sooner
// and deleting the oldest runs in earlier/. By default, and with 0, nothing is deleted.
func WithDiskLimit(n int64) Option {
	return option(func(c *config) {
		c.DiskLimit = n
		if n < 0 {
			c.err = errors.Join(c.err, fmt.Errorf("the disk limit is %d bytes, and cannot be negative", n))
		}
	})
}
