package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/words"
)

// sideName is a side of a trial, and its folder.
type sideName string

const before, after sideName = "before", "after"

// changeSetting is the setting in which the sides differ. It leaves out the command, which may hold a key.
const changeSetting = "change"

func (s sideName) withOrWithout() string {
	if s == after {
		return "with"
	}
	return "without"
}

// side is the passes of one side so far.
type side struct {
	name     sideName
	pipeline *recorder.Pipeline // nil until its first pass is about to start
	walls    []float64          // in milliseconds
	requests []int
}

// prepareFor makes the tree that a pass of that side starts from.
func (t *trial) prepareFor(ctx context.Context, name sideName) error {
	if exit, err := t.workplace.renew(ctx); err != nil || exit.Stop {
		return cmp.Or[error](err, stopped{exit})
	}
	if err := t.runScript("--prepare", t.prepare); err != nil || name == before {
		return err
	}
	changedOutside := func() []string { return nil }
	if copied := t.workplace.copied; copied != nil {
		changedOutside = copied.WatchLinks()
	}
	if err := t.runScript("--change", t.change); err != nil {
		return err
	}
	if links := changedOutside(); len(links) > 0 {
		return fmt.Errorf("no verdict: through the link %s, --change has changed something outside the copy, "+
			"which both sides would see; that is not undone", words.List(links, 3))
	}
	return nil
}

func (t *trial) runScript(flag, script string) error {
	_ = t.output.Truncate(0) // Otherwise a failure only shows older lines too.
	exit, err := t.workplace.runScript(flag, script)
	return t.failure("", exit, err)
}

// failure returns the error with which a command's end also ends the trial, or nil.
func (t *trial) failure(when string, exit capture.Exit, err error) error {
	switch {
	case exit.Stop:
		return stopped{exit}
	case err != nil:
		return t.noVerdict(when, err)
	case exit.Code != 0:
		return t.noVerdict(when, fmt.Errorf("the agent ended with status %d", exit.Code))
	}
	return nil
}

// inSession runs one pass behind servers of its own, so that nothing that comes late lands in the other side.
func (t *trial) inSession(config capture.Config, when string, pass func(*capture.Session) (capture.Exit, error)) error {
	session, err := capture.Open(config)
	if err != nil {
		return err
	}
	_ = t.output.Truncate(0) // Otherwise a failure only shows older lines too.
	exit := t.workplace.settle()
	if exit.OK() {
		exit, err = pass(session)
	}
	return t.failure(when, exit, cmp.Or(err, session.Close()))
}

// recordPass measures the recording as a replay is, since the tape notes the programs that ran. Its run is not kept.
func (t *trial) recordPass(ctx context.Context, recording *tape.Recording) error {
	config := t.config
	config.Tape, config.Replays = recording, false
	config.TapeIsTemporary = t.tape == ""
	folder := filepath.Join(filepath.Dir(t.output.Name()), "run")
	_, _, err := recordRun(ctx, folder, otlpenv.Targets{}, t.encoder, func(pipeline *recorder.Pipeline) error {
		return t.inSession(config, "in the recording, ", func(session *capture.Session) (capture.Exit, error) {
			for _, line := range session.Openings() {
				t.say(line)
			}
			session.RecordTo(pipeline)
			exit, err := session.Measure(ctx, 1)
			if advice := session.Advice(); advice != "" {
				t.say(advice)
			}
			if err == nil && exit.OK() {
				err = recording.Usable()
			}
			return exit, err
		})
	})
	return cmp.Or(err, recording.Close())
}

// replay makes the passes, and compares the two runs.
func (t *trial) replay(ctx context.Context) (*compare.Trial, error) {
	sides := [2]*side{{name: before}, {name: after}}
	err := t.takeTurns(ctx, sides)
	for _, s := range sides {
		if s.pipeline != nil {
			_, _, saveErr := finishRun(ctx, s.pipeline)
			err = cmp.Or(err, saveErr)
		}
	}
	if err != nil {
		return nil, err
	}
	// The tape lets a side call go, which an agent may or may not make. If the change always drops one, that is no luck.
	if without, with := slices.Min(sides[0].requests), slices.Max(sides[1].requests); with < without {
		return nil, fmt.Errorf("no verdict: with the change, the agent made only %d of its %d requests", with, without)
	}
	var loaded [2]*compare.Side
	for i, s := range sides {
		if loaded[i], err = compare.LoadSide(ctx, t.folderOf(s.name), input.Options{Warn: t.say}); err != nil {
			return nil, err
		}
	}
	result, err := compare.NewTrial(loaded[0], loaded[1], t.looks, t.limits)
	if err != nil {
		return nil, fmt.Errorf("no verdict: %w", err)
	}
	return result, nil
}

// takeTurns swaps the order in each round, so that neither side gains from a machine that warms up or slows down:
//
//	before after | after before | before after ...
func (t *trial) takeTurns(ctx context.Context, sides [2]*side) error {
	for i := range t.warmup {
		t.say(fmt.Sprintf("warm-up %d of %d", i+1, t.warmup))
		if err := t.prepareFor(ctx, before); err != nil {
			return err
		}
		if err := t.inSession(t.config, "in a warm-up, ", (*capture.Session).WarmUp); err != nil {
			return err
		}
	}
	for round := 0; round == 0 || !t.looks.Enough(sides[0].walls, sides[1].walls); round++ {
		for _, s := range []*side{sides[round%2], sides[1-round%2]} {
			if err := t.measure(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure adds one pass to a side.
func (t *trial) measure(ctx context.Context, s *side) (err error) {
	if err := t.prepareFor(ctx, s.name); err != nil {
		return err
	}
	if s.pipeline == nil {
		encoder := t.encoder
		encoder.Settings = maps.Clone(encoder.Settings)
		encoder.Settings[changeSetting] = s.name.withOrWithout()
		t.workplace.note(encoder.Settings)
		if s.pipeline, err = startRun(ctx, t.folderOf(s.name), t.targets, encoder); err != nil {
			return err
		}
	}
	number, when := len(s.walls)+1, s.name.withOrWithout()+" the change"
	var took time.Duration
	err = t.inSession(t.config, when+", ", func(session *capture.Session) (capture.Exit, error) {
		session.RecordTo(s.pipeline)
		exit, err := session.Measure(ctx, number)
		took = session.Took()
		_ = session.Close() // The last spans must be in. inSession asks again for the error.
		if number == 1 {
			session.AddLargeFolders(ctx)
			s.pipeline.Recorder.SetNotes(session.Notes()...)
		}
		return exit, err
	})
	if err != nil {
		return err
	}
	s.walls, s.requests = append(s.walls, words.Millis(took)), append(s.requests, t.tapes.player.Played())
	t.say(fmt.Sprintf("pass %d of %s, %-19s %s", number, t.looks.Range(number), when+":", words.Time(took)))
	return nil
}
