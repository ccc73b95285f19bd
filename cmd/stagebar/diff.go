package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare"
	"github.com/stagebar/stagebar/internal/report/screen"
)

func diffCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show what changed between two runs, and whether it is more than noise",
		Long: `A side is one run, whose passes are its samples; a folder of runs, each of which
is a sample; or any input of report. Where the sides have different numbers of
turns, the time for each turn is compared. In a run that was not repeated, the
turns are the samples. A test needs 4 samples a side.

With --fail-over, the exit status is 3 if B is significantly slower by more than
the limit, and 1 if B is broken or the samples are too few to tell. A limit is on
the active time, unless it names a stage, an owner, a process, p95 (of the
turns), input_tokens or uncached_tokens.`,
		Example: `  stagebar diff before after
  stagebar diff main-runs branch-runs --fail-over 10% --fail-over wire=25% --markdown
  stagebar diff before after --fail-over 'git add=20%' --fail-over uncached_tokens=10%`,
		Args: takes(2, 2, "two inputs, the old and the new"),
	}
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print JSON")
	asMarkdown := flags.Bool("markdown", false, "print Markdown, for a pull request")
	allowMixed := flags.Bool("allow-mixed", false, "compare even if more than one setting changed")
	allowUntested := flags.Bool("allow-untested", false, "let --fail-over judge with too few samples")
	var limits []compare.Limit
	limitFlag(cmd, &limits)
	opts := inputFlags(cmd, c)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asJSON && *asMarkdown {
			return usageError("choose --json or --markdown")
		}
		var sides [2]*compare.Side
		for i, name := range args {
			side, err := compare.LoadSide(cmd.Context(), name, *opts)
			if err != nil {
				return err
			}
			sides[i] = side
		}
		diff, err := compare.New(sides[0], sides[1], *allowMixed)
		if err != nil {
			return err
		}
		if len(limits) > 0 {
			diff.Judge(limits, *allowUntested)
		}
		switch {
		case *asJSON:
			err = screen.JSON(c.stdout, diff)
		case *asMarkdown:
			err = diff.WriteMarkdown(c.stdout)
		default:
			err = diff.WriteText(c.stdout, widthOf(c.stdout))
		}
		return cmp.Or(err, gateError(diff.Gate))
	}
	return cmd
}
