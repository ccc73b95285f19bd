package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/words"
)

// trial is one try: a recording, and then passes in turns without and with the change.
type trial struct {
	*tryFlags
	workplace *workplace
	say       func(string)
	config    capture.Config
	targets   otlpenv.Targets
	output    *os.File // has what the latest command printed
}

// stopped is a signal that ended a trial.
type stopped struct{ exit capture.Exit }

func (stopped) Error() string { return errInterrupted.Error() }

// try returns the trial's result. By then the copies are gone, as is a tape that nobody asked for.
func (f *tryFlags) try(ctx context.Context, c console, args []string) (*compare.Trial, error) {
	result, err := f.tryInScratch(ctx, c, args)
	if stop, ok := errors.AsType[stopped](err); ok {
		c.say("interrupted, so there is no verdict")
		if stop.exit.CtrlC {
			capture.RaiseInterrupt()
		}
		return nil, exitError{status: max(stop.exit.Code, statusFailure)}
	}
	return result, err
}

func (f *tryFlags) tryInScratch(ctx context.Context, c console, args []string) (*compare.Trial, error) {
	scratch, err := os.MkdirTemp("", "stagebar-try-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	t := &trial{tryFlags: f, say: c.say}
	// A file, unlike a pipe, needs no reader that would compete with the agent.
	t.output, err = os.OpenFile(filepath.Join(scratch, "output"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer t.output.Close()
	if f.tapes.replay = f.tape; f.tape == "" {
		f.tapes.replay = filepath.Join(scratch, "recording")
	}
	if err := t.setUp(ctx, c, args); err != nil {
		return nil, err
	}
	defer t.workplace.close()
	if f.tapes.source != nil {
		f.tapes.source.LeaveOut(f.folderOf(before), f.folderOf(after), f.tapes.replay, scratch)
	}
	if info, err := os.Stat(f.tapes.replay); err != nil || info.Size() == 0 {
		if err := t.record(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.openTape(); err != nil {
		return nil, err
	}
	return t.replay(ctx)
}

// setUp reads the flags and the agent's settings, and refuses what could not give a fair answer.
func (t *trial) setUp(ctx context.Context, c console, args []string) (err error) {
	if len(t.proxies) == 0 {
		t.proxies = []string{"auto"}
	}
	if t.config, t.targets, err = t.plan(console{nil, t.output, t.output}, args); err != nil {
		return err
	}
	t.targets = *cmp.Or(t.forwardTo, &t.targets)
	t.config.Warn = onceEach(c.say)
	for _, warning := range t.config.Preset.Warnings {
		c.say(warning)
	}
	if len(t.config.Routes)+len(t.config.Preset.Routes)+len(t.config.Preset.Hosts) == 0 {
		return usageError("try records the model through a proxy, and there is none: give --proxy VAR=URL")
	}
	if slices.ContainsFunc(t.config.Routes, func(route proxy.Route) bool { return route.Listen != "" }) {
		t.config.Keeper = nil // It would hold the port that the next pass needs.
	}
	if err := t.tapes.findSource(ctx); err != nil {
		return err
	}
	if !t.tapes.copies() && t.prepare == "" {
		why := "with --in-place there is no fresh copy"
		if !t.tapes.inPlace {
			why = "this folder is in no git repository, so try would run in place"
		}
		return usageError("%s: give --prepare a command that undoes both the change and the agent's work", why)
	}
	if summary := t.config.Preset.Summary(); summary != "" {
		c.say(summary)
	}
	t.encoder.Rules = append(t.encoder.Rules, t.config.Preset.Tools.Rules()...)
	t.workplace = &workplace{console: c, child: t.config.Child, tapes: t.tapes}
	return nil
}

// record makes the tape. A change that fails is found first, since the model's answers cost money.
func (t *trial) record(ctx context.Context) error {
	if t.tapes.copies() {
		if err := t.prepareFor(ctx, after); err != nil {
			return err
		}
	}
	if err := t.prepareFor(ctx, before); err != nil {
		return err
	}
	t.say("recording the task, with the real model")
	var recording *tape.Recording
	var err error
	if t.tapes.copies() {
		recording, err = tape.RecordIn(t.tapes.source, t.workplace.copied, t.tapes.replay)
	} else {
		recording, err = tape.Record(t.tapes.replay)
	}
	if err != nil {
		return err
	}
	if err = t.recordPass(ctx, recording); err != nil {
		// The next try would take it for a good one.
		if os.Remove(t.tapes.replay) == nil && t.tape != "" {
			t.say("the recording did not end well, so " + t.tape + " is removed again")
		}
	}
	return err
}

func (t *trial) openTape() (err error) {
	routes := slices.Concat(t.config.Routes, t.config.Preset.Routes)
	if t.config.Tape, err = t.tapes.open(true); err != nil {
		return err
	}
	maps.Copy(t.encoder.Settings, t.tapes.noted(routes, t.config.Preset.NamedHosts))
	if t.config.Preset.Agent != "" {
		t.encoder.Settings[names.NotedPrefix+names.NotedAgent] = t.config.Preset.Agent
	}
	return nil
}

const (
	lastLines = 10
	lastBytes = 4096
)

// noVerdict shows the end of what the latest command printed, and returns why the trial is over.
func (t *trial) noVerdict(when string, err error) error {
	if size, seekErr := t.output.Seek(0, io.SeekEnd); seekErr == nil && size > 0 {
		end := make([]byte, min(size, lastBytes))
		_, _ = t.output.ReadAt(end, size-int64(len(end))) // The error that follows is what matters.
		lines := strings.Split(strings.TrimSpace(string(end)), "\n")
		t.say("the last that it printed:")
		for _, line := range lines[max(len(lines)-lastLines, 0):] {
			fmt.Fprintln(t.workplace.stderr, "  "+words.Plain(colour.ReplaceAllString(line, "")))
		}
	}
	return fmt.Errorf("no verdict: %s%w", when, err)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m|\r`)

// onceEach returns say, but for what it has said already. Each pass would repeat the same notes.
func onceEach(say func(string)) func(string) {
	var said sync.Map
	return func(text string) {
		if _, isOld := said.LoadOrStore(text, true); !isOld {
			say(text)
		}
	}
}
