package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/spool"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/words"
)

func pushCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push RUN",
		Short: "Send a recorded run to a collector",
		Long: `Sends each span once, with its own ids and times, and cleaned as a run is. The
OTEL_EXPORTER_OTLP_* variables give the protocol, the headers and the
certificates.`,
		Example: "  stagebar push stagebar-out --otlp http://localhost:4318",
		Args:    takes(1, -1, "a run folder or a trace file"),
	}
	var endpoint string
	otlpFlag(cmd, &endpoint)
	opts := inputFlags(cmd, c)
	cmd.Flags().BoolVar(&opts.KeepContent, "keep-content", false,
		"also send the prompts, replies and URL queries that the input has")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := readTargets(endpoint)
		if err != nil {
			return err
		} else if targets.Traces.URL == nil {
			return usageError("push needs a collector: pass --otlp URL, or set OTEL_EXPORTER_OTLP_ENDPOINT")
		}
		sender, err := relay.NewSender(targets.Traces)
		if err != nil {
			return err
		}
		defer sender.Close()
		return push(cmd.Context(), c, args, *opts, &relay.Pusher{Sender: sender})
	}
	return cmd
}

func push(ctx context.Context, c console, inputs []string, opts input.Options, pusher *relay.Pusher) error {
	spooled, err := spool.New()
	if err != nil {
		return err
	}
	defer spooled.Close()
	run, err := input.Load(ctx, inputs, opts, spooled.Add)
	if err != nil {
		return err
	} else if run.Bare {
		return errNoSpans
	}
	// The span of a large folder holds a path in the user's tree, so it is never sent.
	spans := slices.DeleteFunc(run.Distinct(), func(s *span.Span) bool { return s.Has(span.Folder) })
	ctx, stop := untilInterrupt(ctx)
	defer stop()
	err = spooled.Replay(ctx, spans, func(traces ptrace.Traces) error {
		scrub.Outgoing(traces)
		return pusher.Add(ctx, traces)
	})
	if err == nil {
		err = pusher.Flush(ctx)
	}
	total := words.Count(len(spans), "span")
	switch {
	case err != nil:
		return fmt.Errorf("%d of %s were accepted: %w", pusher.Accepted, total, err)
	case pusher.Rejected > 0:
		return fmt.Errorf("%d of %s were accepted, and %d rejected: %.200q",
			pusher.Accepted, total, pusher.Rejected, pusher.Message)
	case pusher.Message != "":
		c.say(fmt.Sprintf("the collector warns: %.200q", pusher.Message))
	}
	_, err = fmt.Fprintf(c.stdout, "%s sent and accepted\n", total)
	return err
}
