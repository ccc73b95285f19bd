package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/watch"
)

const (
	frameEvery = 500 * time.Millisecond
	// pipeHeight is the lines that a frame may have where there is no terminal to ask.
	pipeHeight = 48
)

// The escape sequences of a frame. Each frame is written over the last, which does not flicker,
// and no mode is set that would have to be put back.
const (
	clearScreen = "\x1b[2J"
	goToTop     = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

func watchCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch RUN",
		Short: "Show what is in flight now, and where the last minute went",
		Long: `Follows a run folder while stagebar run or the library writes it, until Ctrl-C.
It shows the open calls, the current turn, and the last minute's bar and
occupancy. With --once, or into a pipe, it prints one frame.`,
		Example: `  stagebar watch stagebar-out
  stagebar watch stagebar-out --once`,
		Args: takes(1, 1, "a run folder"),
	}
	once := cmd.Flags().Bool("once", false, "print one frame, and exit")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		watcher := watch.New(args[0])
		if fd, isTerminal := terminal(c.stdout); isTerminal && !*once && os.Getenv("TERM") != "dumb" {
			err = follow(cmd.Context(), c, fd, watcher)
		} else {
			err = printFrame(c, watcher)
		}
		if err != nil {
			return fmt.Errorf("cannot watch %s: %w", args[0], err)
		}
		return nil
	}
	return cmd
}

func printFrame(c console, watcher *watch.Watcher) error {
	if err := watcher.Update(time.Now()); err != nil {
		return err
	}
	return watcher.Draw(c.stdout, widthOf(c.stdout), pipeHeight)
}

// follow draws frames until Ctrl-C. It waits for a run that has not begun.
func follow(ctx context.Context, c console, fd int, watcher *watch.Watcher) error {
	ctx, stop := untilInterrupt(ctx)
	defer stop()
	for prefix := clearScreen; ; prefix = "" {
		if err := watcher.Update(time.Now()); err != nil && !errors.Is(err, watch.ErrNoRun) {
			return err
		}
		_, height, err := term.GetSize(fd)
		if err != nil || height < 2 {
			height = pipeHeight
		}
		var frame strings.Builder
		_ = watcher.Draw(&frame, widthOf(c.stdout), height) // It writes to memory.
		lines := strings.Split(strings.TrimSuffix(frame.String(), "\n"), "\n")
		lines = lines[:min(len(lines), height-1)] // One more would scroll the first away.
		text := prefix + goToTop + clearLine + strings.Join(lines, "\n"+clearLine) + "\n" + clearBelow
		if _, err := fmt.Fprint(c.stdout, text); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(frameEvery):
		}
	}
}
