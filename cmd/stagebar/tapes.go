package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
)

// maxPace keeps a multiplied delay far from overflowing.
const maxPace = 1000

// tapeOptions has the flags with which run records and replays.
type tapeOptions struct {
	record, replay string
	pace           float64
	paced          bool   // --pace was given
	playing        string // the name of the tape, once it is open

	inPlace bool
	folder  string          // the agent's working folder
	source  *replica.Source // the repository around it, if a replay has found one
	player  *tape.Player
}

func tapeFlags(cmd *cobra.Command) *tapeOptions {
	o := &tapeOptions{pace: 1, folder: "."}
	flags := cmd.Flags()
	flags.BoolVar(&o.inPlace, "in-place", false, "replay in the repository itself, and not in a fresh copy for each pass")
	flags.Var(value{"FACTOR", "1", func(text string) (err error) {
		o.pace, err = strconv.ParseFloat(text, 64)
		o.paced = true
		if inRange := o.pace >= 0 && o.pace <= maxPace; err != nil || !inRange {
			return errors.New("it must be a number from 0 to 1000, such as 0.5")
		}
		return nil
	}}, "pace", "multiply the delays of a replay by this")
	return o
}

// addFileFlags adds the flags with which run names its tape.
func (o *tapeOptions) addFileFlags(cmd *cobra.Command) {
	cmd.Flags().Var(tapePath(&o.record), "record", "keep the proxied replies, with their timing, in this file")
	cmd.Flags().Var(tapePath(&o.replay), "replay", "answer from this file, and send nothing upstream")
}

func tapePath(into *string) value {
	return value{kind: "TAPE", set: func(text string) error {
		*into = text
		if text == "" { // An unset shell variable must not turn a replay into a paid run.
			return errors.New("it needs the name of a file")
		}
		return nil
	}}
}

// open returns what the proxies are to do with a tape. It must be closed.
func (o *tapeOptions) open(hasProxy bool) (tape.Mode, error) {
	switch {
	case o.record != "" && o.replay != "":
		return nil, usageError("choose --record or --replay")
	case o.inPlace && o.replay == "":
		return nil, usageError("--in-place needs --replay: only a replay runs in a copy")
	case o.paced && o.replay == "":
		return nil, usageError("--pace needs --replay")
	case o.record == "" && o.replay == "":
		return tape.None, nil
	case !hasProxy:
		return nil, usageError("a tape needs a proxy, and there is none: give --proxy auto")
	case o.record != "":
		return tape.Record(o.record)
	}
	if err := o.play(); err != nil {
		return nil, err
	}
	o.playing = o.player.Name()
	return o.player, nil
}

// play opens the tape, with its paths mapped to wherever the agent will be.
func (o *tapeOptions) play() (err error) {
	if err := o.findSource(context.Background()); err != nil {
		return err
	}
	if o.copies() {
		o.player, err = tape.PlayIn(o.source, o.replay, o.pace)
		return err
	}
	o.player, err = tape.Play(o.replay, o.pace)
	// In place, a tape from another clone can be mapped only to a path that needs no quoting.
	if err != nil && o.source != nil && rewrite.PlainPath(o.source.Top) == o.source.Top {
		if o.player, err = tape.PlayIn(o.source, o.replay, o.pace); err == nil {
			o.player.MoveTo(o.source.Top)
		}
	}
	return err
}

// findSource looks for the repository, once.
func (o *tapeOptions) findSource(ctx context.Context) (err error) {
	if o.source == nil {
		o.source, err = replica.Find(ctx, o.folder)
	}
	if errors.Is(err, replica.ErrNoRepository) {
		return nil
	}
	return err
}

// copies reports whether each pass has a fresh copy.
func (o *tapeOptions) copies() bool { return o.source != nil && !o.inPlace }
