package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/internal/otlpenv"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/render"
)

const nothingArrived = "No spans arrived from the command. Its telemetry may be off or sampled out, it may " +
	"have its own endpoint, or it may exit before it flushes. Turn its OTLP export on, " +
	"or measure its model calls with --proxy VAR=URL, where VAR is a base URL that it reads."

type runFlags struct {
	*recording
	encoder      recorder.Encoder
	proxies      []capture.Proxy
	runs, warmup int
}

func runCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- CMD...",
		Short: "Measure any agent, unchanged",
		Long: `Starts CMD with OTEL_* variables that point at a receiver on loopback, and prints
the report to standard error when it ends. An endpoint that you had set still
gets all signals. The exit status is CMD's.

For an agent with no telemetry, --proxy times the calls to one server. A base URL
can change an agent's behaviour, so it is never set unless you ask.`,
		Example: `  stagebar run -- node agent.js
  stagebar run --proxy OPENAI_BASE_URL=https://api.openai.com/v1 -- python agent.py
  stagebar run --runs 6 --warmup 1 --setting model=small --out small -- ./agent`,
		Args: takes(1, -1, "a command after --"),
	}
	cmd.Flags().SetInterspersed(false) // What follows the command is the command's.
	f := &runFlags{recording: recordingFlags(cmd, "stagebar-out"), runs: 1, encoder: recorder.Encoder{Settings: map[string]string{}}}
	proxies := cmd.Flags().StringArray("proxy", nil, "put a measuring proxy before URL, and set VAR to it (`VAR=URL`); repeatable")
	countFlag(cmd, &f.runs, "runs", 1, "times to run the command")
	countFlag(cmd, &f.warmup, "warmup", 0, "times to run it first, unrecorded")
	cmd.Flags().Var(value{kind: "KEY=VALUE", set: func(text string) error {
		key, setting, ok := strings.Cut(text, "=")
		if f.encoder.Settings[key] = setting; !ok || key == "" {
			return errors.New("it is not a setting such as model=small")
		}
		return nil
	}}, "setting", "record a variable of the experiment, for diff; repeatable")
	stageFlag(cmd, &f.encoder.Rules)
	keepContent := keepContentFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.encoder.KeepContent = *keepContent
		for _, text := range *proxies { // Here, since a flag's own error would quote a URL's key.
			proxy, err := capture.ParseProxy(text)
			if err != nil {
				return usageError("%w", err)
			}
			f.proxies = append(f.proxies, proxy)
		}
		return f.run(cmd.Context(), c, capture.NewChild(args, c.stdin, c.stdout, c.stderr))
	}
	return cmd
}

func (f *runFlags) run(ctx context.Context, c console, child *capture.Child) error {
	targets, err := readTargets(f.otlp)
	if err != nil {
		return err
	}
	logs, err := otlpenv.ReadTarget(otlpenv.Logs, f.otlp)
	if err != nil {
		return usageError("%w", err)
	}
	if exit, err := child.Check(); err != nil {
		return exitError{exit.Code, err}
	}
	var exit *capture.Exit
	run, path, err := recordRun(ctx, f.out, targets, f.encoder, func(p *recorder.Pipeline) (err error) {
		exit, err = f.repeat(ctx, c, child, p, targets.Traces, targets.Metrics, logs)
		return err
	})
	if exit == nil {
		return err
	}
	if run.Spans > 0 {
		fmt.Fprintln(c.stderr)
		_ = render.ReportWidth(c.stderr, run, widthOf(c.stderr)) // There is nowhere left to say that this failed.
		c.say("the run is in " + path)
	}
	return exitError{exit.Code, err}
}

// repeat stops at the first pass that fails or is interrupted, and returns how the last one ended.
func (f *runFlags) repeat(ctx context.Context, c console, child *capture.Child, p *recorder.Pipeline, targets ...otlpenv.Target) (*capture.Exit, error) {
	session, err := capture.Open(p, targets, f.proxies)
	if err != nil {
		return nil, err
	}
	var exit capture.Exit
	number := 1 - f.warmup
	for ; number <= f.runs && err == nil && exit.Code == 0 && !exit.Stop; number++ {
		exit, err = session.Run(ctx, child, number)
	}
	session.Close()
	if number <= f.runs && exit.Code != 0 {
		c.say(fmt.Sprintf("the command ended with status %d, so the repeats stopped after %d of %d", exit.Code, number-1+f.warmup, f.runs+f.warmup))
	}
	if !session.Arrived() && err == nil {
		p.Recorder.Describe(nil, nothingArrived)
	}
	return &exit, err
}
