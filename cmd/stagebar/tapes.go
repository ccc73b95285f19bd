package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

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
}

func tapeFlags(cmd *cobra.Command) *tapeOptions {
	o := &tapeOptions{pace: 1}
	path := func(into *string) value {
		return value{kind: "TAPE", set: func(text string) error {
			*into = text
			if text == "" { // An unset shell variable must not turn a replay into a paid run.
				return errors.New("it needs the name of a file")
			}
			return nil
		}}
	}
	flags := cmd.Flags()
	flags.Var(path(&o.record), "record", "keep the proxied replies, with their timing, in this file")
	flags.Var(path(&o.replay), "replay", "answer from this file, and send nothing upstream")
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

// open returns what the proxies are to do with a tape. It must be closed.
func (o *tapeOptions) open(hasProxy bool) (tape.Mode, error) {
	switch {
	case o.record != "" && o.replay != "":
		return nil, usageError("choose --record or --replay")
	case o.paced && o.replay == "":
		return nil, usageError("--pace needs --replay")
	case o.record == "" && o.replay == "":
		return tape.None, nil
	case !hasProxy:
		return nil, usageError("a tape needs a proxy, and there is none: give --proxy auto")
	case o.record != "":
		return tape.Record(o.record)
	}
	player, err := tape.Play(o.replay, o.pace)
	if err != nil {
		return nil, err
	}
	o.playing = player.Name()
	return player, nil
}
