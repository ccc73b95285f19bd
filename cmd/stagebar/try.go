package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

type tryFlags struct {
	*runFlags
	change, tape string
	looks        compare.Looks
	limits       []compare.Limit
	forwardTo    *otlpenv.Targets // in place of what --otlp says, if it is set
}

func tryCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try --change CMD [flags] -- AGENT...",
		Short: "Show what a change saves, on a copy of the repository",
		Long: `Runs AGENT once and records its model. Then it replays that task in turns without
and with the change, until it can tell, and prints the saving with its interval.
Only the recording calls the model.

Each pass has a fresh copy of the repository, in which the shell command CMD
makes the change. The copy is no sandbox. AGENT gets no input, and its output is
shown only if it fails. --proxy is as for run, and is auto unless you give one.`,
		Example: `  stagebar try --change 'echo fat/ >> .gitignore' -- opencode run "fix the test"
  stagebar try --tape fix.tape --change 'git apply ~/hooks.patch' -- claude -p "fix the test"`,
		Args: takes(1, -1, "an agent's command after --"),
	}
	f := &tryFlags{runFlags: measuringFlags(cmd), looks: compare.UntilItCanTell}
	flags := cmd.Flags()
	flags.StringVar(&f.change, "change", "", "the shell command `CMD` that makes the change, untimed")
	flags.Var(tapePath(&f.tape), "tape", "replay this file, or keep the recording in it if it is not there")
	limitFlag(cmd, &f.limits)
	runs := flags.Lookup("runs")
	runs.Usage, runs.DefValue = "make just this many passes a side (default: until it can tell)", ""

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case strings.TrimSpace(f.change) == "":
			return usageError("try needs --change CMD, a shell command that makes the change")
		case runs.Changed && f.runs < compare.MinSamples:
			return usageError("--runs must be %d or more, or no difference could show", compare.MinSamples)
		case runs.Changed:
			f.looks = compare.Looks{f.runs}
		}
		result, err := f.try(cmd.Context(), c, args)
		if err != nil {
			return err
		}
		fmt.Fprintln(c.stderr)
		if err := result.WriteText(c.stdout, widthOf(c.stdout)); err != nil {
			return err
		}
		c.say(fmt.Sprintf("the runs are in %s and %s", f.folderOf(before), f.folderOf(after)))
		return gateError(result.Gate)
	}
	return cmd
}

func (f *tryFlags) folderOf(s sideName) string { return filepath.Join(f.out, string(s)) }

func limitFlag(cmd *cobra.Command, limits *[]compare.Limit) {
	cmd.Flags().Var(value{kind: "[NAME=]PERCENT", set: func(text string) error {
		limit, err := compare.ParseLimit(text)
		*limits = append(*limits, limit)
		return err
	}}, "fail-over", "fail if the active time, or what NAME names, is this much worse; repeatable")
}

// gateError returns the error that gives a gate's exit status.
func gateError(gate *compare.Verdict) error {
	if gate == nil || gate.Outcome == compare.Passed {
		return nil
	}
	reasons := errors.New(strings.Join(gate.Reasons, "; "))
	if gate.Outcome == compare.Slower {
		return exitError{statusSlower, reasons}
	}
	return reasons
}
