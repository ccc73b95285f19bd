package main

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/predictions"
	"github.com/stagebar/stagebar/internal/words"
)

const maxFactor = 1000

func whatifCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif INPUT",
		Short: "Predict the wall time after a change",
		Long: `Works out what waited for what, and how long that takes after a change. With no
flags, it ranks changes by the time that each would save.`,
		Example: `  stagebar whatif stagebar-out
  stagebar whatif stagebar-out --overlap search,fetch --scale wire=0.5
  stagebar whatif stagebar-out --scale 'git add=0'
  stagebar whatif stagebar-out --cap 8`,
		Args: takes(1, -1, "a run folder, a trace file or a URL"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	overlaps := cmd.Flags().StringArray("overlap", nil, "start the calls `NAME,NAME` together; repeatable")
	change := whatif.Change{Scale: map[work.Stage]float64{}, Owners: map[string]float64{}}
	cmd.Flags().Var(value{kind: "NAME=FACTOR", set: func(text string) error { return parseScale(text, change) }},
		"scale", "multiply the time of a stage, an owner or a process; repeatable")
	cmd.Flags().IntVar(&change.Cap, "cap", 0, "allow `N` calls in flight, in place of the run's own limiter")
	opts := inputFlags(cmd, c)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("cap") && change.Cap < 1 {
			return usageError("--cap is %d, but a limiter has at least 1 slot", change.Cap)
		}
		run, err := input.Load(cmd.Context(), args, *opts, nil)
		if err != nil {
			return err
		} else if run.Bare {
			return errNoSpans
		}
		if err := matchOwners(change.Owners, whatif.Scalable(run.Timeline)); err != nil {
			return err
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
		var predicted []whatif.Prediction
		if len(change.Overlap)+len(change.Scale)+len(change.Owners)+change.Cap == 0 {
			predicted = whatif.Levers(run.Timeline)
		} else {
			predicted = append(predicted, whatif.Predict(run.Timeline, change))
		}
		if *asJSON {
			return predictions.JSON(c.stdout, run.Run, predicted)
		}
		return predictions.Text(c.stdout, run.Run, predicted, widthOf(c.stdout))
	}
	return cmd
}

// parseScale adds to a change. Whether a name that is no stage is an owner, only the run can tell.
func parseScale(text string, into whatif.Change) error {
	for pair := range strings.SplitSeq(text, ",") {
		at := strings.LastIndex(pair, "=")
		factor, err := strconv.ParseFloat(strings.TrimSpace(pair[at+1:]), 64)
		inRange := factor >= 0 && factor <= maxFactor
		if at < 1 || err != nil || !inRange {
			return errors.New("it is not a change such as wire=0.5, with a factor from 0 to 1000")
		}
		name := strings.TrimSpace(pair[:at])
		if stage := work.ParseStage(strings.ToLower(name)); stage != work.NoStage {
			into.Scale[stage] = factor
		} else {
			into.Owners[name] = factor
		}
	}
	return nil
}

// matchOwners spells each name as the run does, and refuses one that it does not have.
func matchOwners(factors map[string]float64, known []string) error {
	for _, typed := range slices.Sorted(maps.Keys(factors)) {
		if slices.Contains(known, typed) {
			continue
		}
		at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, typed) })
		if at < 0 {
			return usageError("%q is no stage, owner or process; the stages are %s, and this run has %s",
				typed, strings.Join(work.SpanStages(), ", "), cmp.Or(words.List(known, 10), "no owners"))
		}
		factors[known[at]] = factors[typed]
		delete(factors, typed)
	}
	return nil
}
