package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
		Use:   "watch [RUN | LOG]",
		Short: "Show what your agents are doing now",
		Long: `With no argument, it follows the logs of the sessions under way, until Ctrl-C.
Given a run folder that stagebar run or the library is writing, it shows the
open calls, the current turn, and the last minute's bar and occupancy. With
--once, or into a pipe, it prints one frame.`,
		Example: `  stagebar watch
  stagebar watch --line
  stagebar watch stagebar-out`,
		Args: takes(0, 1, "one run folder or log at most"),
	}
	once := cmd.Flags().Bool("once", false, "print one frame, and exit")
	line := cmd.Flags().Bool("line", false, "print one line for a status bar, and exit")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		path := strings.Join(args, "")
		watcher := newView(cmd.Context(), path)
		switch fd, isTerminal := terminal(c.stdout); {
		case *line:
			if err = watcher.Update(time.Now()); err == nil {
				_, err = fmt.Fprintln(c.stdout, watcher.Line())
			}
		case isTerminal && !*once && os.Getenv("TERM") != "dumb":
			err = follow(cmd.Context(), c, fd, watcher)
		default:
			err = printFrame(c, watcher)
		}
		if err != nil {
			return fmt.Errorf("cannot watch %s: %w", cmp.Or(path, "the logs"), err)
		}
		return nil
	}
	return cmd
}

// view is a live view of a run, or of logs.
type view interface {
	Update(now time.Time) error
	Draw(out io.Writer, width, height int) error
	Line() string
}

func newView(ctx context.Context, path string) view {
	if path == "" || watch.IsLog(ctx, path) {
		return watch.NewLogs(path)
	}
	return watch.New(path)
}

func printFrame(c console, watcher view) error {
	if err := watcher.Update(time.Now()); err != nil {
		return err
	}
	return watcher.Draw(c.stdout, widthOf(c.stdout), pipeHeight)
}

// follow draws frames until Ctrl-C. It waits for a run that has not begun.
func follow(ctx context.Context, c console, fd int, watcher view) error {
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
