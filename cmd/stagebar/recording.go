package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// recording has the flags of every command that records.
type recording struct{ out, otlp string }

func recordingFlags(cmd *cobra.Command, defaultOut string) *recording {
	r := &recording{}
	cmd.Flags().StringVar(&r.out, "out", defaultOut, "write to the folder `DIR`")
	otlpFlag(cmd, &r.otlp)
	return r
}

func otlpFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "otlp", "", "send to the collector at `URL` (default $OTEL_EXPORTER_OTLP_ENDPOINT)")
}

func readTargets(endpoint string) (otlpenv.Targets, error) {
	targets, err := otlpenv.ReadTargets(endpoint)
	if err != nil {
		return targets, usageError("%w", err)
	}
	return targets, nil
}

var errInterrupted = errors.New("interrupted")

// orInterrupted names Ctrl-C as the cause, whatever error it has led to.
func orInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// spanLimit is higher than the library's. The library analyses a run inside the agent's process,
// where memory is dear. A command does so in its own, once the agent has ended.
const spanLimit = 5 * recorder.DefaultSpanLimit

// recordRun records work in dir, and returns the run even if the work failed. A
// collector that is down is no failure: the report has the count.
func recordRun(ctx context.Context, dir string, targets otlpenv.Targets, encoder recorder.Encoder,
	work func(*recorder.Pipeline) error,
) (run *analysis.Run, path string, err error) {
	pipeline, err := startRun(ctx, dir, targets, encoder)
	if err != nil {
		return nil, "", err
	}
	err = orInterrupted(ctx, work(pipeline))
	run, path, localErr := finishRun(ctx, pipeline)
	return run, path, cmp.Or(err, localErr)
}

func startRun(
	ctx context.Context, dir string, targets otlpenv.Targets, encoder recorder.Encoder,
) (*recorder.Pipeline, error) {
	config := recorder.Config{Encoder: encoder, SpanLimit: spanLimit, Agents: agents.Advice()}
	return recorder.NewPipeline(ctx, dir, config, targets)
}

func finishRun(ctx context.Context, pipeline *recorder.Pipeline) (run *analysis.Run, path string, err error) {
	_ = pipeline.Shutdown(context.WithoutCancel(ctx)) // Outcome has the part that matters here.
	run, path, err = pipeline.Recorder.Outcome()
	return run, relative(path), err
}

// relative shortens a path that is below the working directory.
func relative(path string) string {
	here, _ := os.Getwd() // Without one, the path stays whole.
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
