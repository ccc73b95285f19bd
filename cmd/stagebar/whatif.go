package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/render"
	"github.com/stagebar/stagebar/internal/whatif"
)

const maxFactor = 1000

func whatifCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif INPUT",
		Short: "Predict the wall time after a change",
		Long: `Replays the recorded schedule with a change. With no flags, it ranks the levers
by the time that each would save.`,
		Example: `  stagebar whatif stagebar-out
  stagebar whatif stagebar-out --overlap search,fetch --scale wire=0.5`,
		Args: takes(1, -1, "a run folder, a trace file or a URL"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	overlaps := cmd.Flags().StringArray("overlap", nil, "start the calls `NAME,NAME` together; repeatable")
	change := whatif.Change{Scale: map[names.Stage]float64{}}
	cmd.Flags().Var(value{kind: "STAGE=FACTOR", set: func(text string) error { return parseScale(text, change.Scale) }},
		"scale", "multiply a stage's time; repeatable")
	opts := inputFlags(cmd, c)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run, err := traceio.Load(cmd.Context(), args, *opts, nil)
		if err != nil {
			return err
		} else if run.Bare {
			return errNoSpans
		}
		for _, list := range *overlaps {
			labels := strings.Split(list, ",")
			for i := range labels {
				labels[i] = strings.TrimSpace(labels[i])
			}
			groups, err := whatif.Named(run.Timeline, labels)
			if err != nil {
				return err
			}
			change.Overlap = append(change.Overlap, groups...)
		}
		var predictions []whatif.Prediction
		if len(change.Overlap)+len(change.Scale) == 0 {
			predictions = whatif.Levers(run.Timeline)
		} else {
			predictions = append(predictions, whatif.Predict(run.Timeline, change))
		}
		if *asJSON {
			return render.Predictions(c.stdout, run.Run, predictions)
		}
		return render.WhatIf(c.stdout, run.Run, predictions, widthOf(c.stdout))
	}
	return cmd
}

func parseScale(text string, into map[names.Stage]float64) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(pair, "=")
		factor, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if inRange := factor >= 0 && factor <= maxFactor; err != nil || !inRange {
			return errors.New("it is not a change such as wire=0.5, with a factor from 0 to 1000")
		}
		stage := names.ParseStage(strings.ToLower(strings.TrimSpace(name)))
		if stage == names.NoStage {
			return fmt.Errorf("%q is no stage; use one of %s", name, strings.Join(names.SpanStages(), ", "))
		}
		into[stage] = factor
	}
	return nil
}
