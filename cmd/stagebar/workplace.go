package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// workplace is where the passes run: each in a fresh copy of the repository, or all in place.
type workplace struct {
	console
	child  *capture.Child
	tapes  *tapeOptions
	copied *replica.Copy // the latest
	told   bool
}

// renew makes the next pass's copy, and removes the last one's. Its exit is that of a signal meanwhile.
func (w *workplace) renew(ctx context.Context) (capture.Exit, error) {
	if exit := w.child.Stopped(); !exit.OK() {
		return exit, nil
	}
	if !w.tapes.copies() {
		if !w.told && w.tapes.player != nil && !w.tapes.inPlace {
			w.say("this folder is in no git repository, so the replay runs in place, and its edits stay")
		}
		w.told = true
		return capture.Exit{}, nil
	}
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	step, done := w.progress(1)
	step("copying the repository")
	err := w.replace(ctx)
	done()
	if exit := w.child.Stopped(); !exit.OK() {
		return exit, nil
	}
	if err == nil && !w.told {
		w.tell()
	}
	return capture.Exit{}, orInterrupted(ctx, err)
}

// stopSignals leaves out one that is ignored, as under nohup, since asking for it would undo that.
func stopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	return signals
}

func (w *workplace) replace(ctx context.Context) error {
	if w.copied != nil {
		_ = w.copied.Remove() // A program that was left running may still write there. close tries again.
	}
	copied, err := w.tapes.source.Copy(ctx)
	if err != nil {
		return err
	}
	w.copied = copied
	w.child.MoveTo(copied)
	if w.tapes.player != nil {
		w.tapes.player.MoveTo(copied.Top)
	}
	return nil
}

func (w *workplace) tell() {
	w.told = true
	text := fmt.Sprintf("each pass runs in a fresh copy of %s (%s, %s). The copy is no sandbox: "+
		"a command can still change what lies outside it",
		w.tapes.source.Top, words.Count(w.copied.Files, "file"), words.Bytes(w.copied.Bytes))
	if len(w.copied.LinksOut) > 0 {
		text += ", such as where these links lead: " + words.List(w.copied.LinksOut, 3)
	}
	w.say(text)
	if w.copied.OnOtherDisk {
		w.say("the copies are on another file system, which may have another speed; TMPDIR says where they go")
	}
}

// runScript runs the shell command of a flag, if there is one.
func (w *workplace) runScript(flag, script string) (capture.Exit, error) {
	if script == "" {
		return capture.Exit{}, nil
	}
	exit, err := w.child.Prepare(script)
	if err == nil && exit.Code != 0 && !exit.Stop {
		// Its status is not handed on, as it would pass for the measured command's.
		return capture.Exit{}, fmt.Errorf("the command of %s ended with status %d", flag, exit.Code)
	}
	return exit, err
}

// settle is the last step before a pass. Its exit is that of a signal meanwhile.
func (w *workplace) settle() capture.Exit {
	if w.copied != nil {
		w.copied.Settle()
	}
	return w.child.Stopped()
}

// note adds to a run's settings what its first pass will find in the tree.
func (w *workplace) note(settings map[string]string) {
	if w.copied != nil {
		settings[names.NotedPrefix+names.NotedIgnoreRules] = strings.Join(ignoreRulesIn(w.copied.Dir), "\n")
	}
	if up := replica.WayUp(w.tapes.folder); up != "" {
		settings[names.NotedPrefix+names.NotedTop] = filepath.ToSlash(up)
	}
}

// close removes the copies.
func (w *workplace) close() {
	if w.tapes.source == nil {
		return
	}
	if err := w.tapes.source.Close(); err != nil && !errors.Is(err, os.ErrNotExist) {
		w.say(fmt.Sprintf("a copy of the repository is left: %v", err))
	}
}
