package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// console is where results go (stdout), and everything else (stderr). Nothing
// is ever in colour.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// say prints one line of progress, warning or refusal.
func (c console) say(text string) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "stagebar: "), "\n", "; ")
	fmt.Fprintln(c.stderr, "stagebar: "+words.Plain(text))
}

func terminal(w io.Writer) (fd int, ok bool) {
	file, isFile := w.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// widthOf returns the columns that text for w may take.
func widthOf(w io.Writer) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	if fd, ok := terminal(w); ok {
		if columns, _, err := term.GetSize(fd); err == nil && columns > 0 {
			return columns
		}
	}
	return screen.FullWidth
}

// progressDelay spares quick work a bar that only flickers.
const progressDelay = 300 * time.Millisecond

// progress shows a bar on a terminal, once the work has gone on for a while.
func (c console) progress(steps int) (step func(name string), done func()) {
	return c.progressAfter(progressDelay, steps)
}

// fileProgress is for reading many logs, which mostly takes less than a second.
func (c console) fileProgress(files int) (step, done func()) {
	next, done := c.progressAfter(time.Second, files)
	return func() { next("reading logs") }, done
}

func (c console) progressAfter(delay time.Duration, steps int) (step func(name string), done func()) {
	if _, ok := terminal(c.stderr); !ok {
		return func(string) {}, func() {}
	}
	var current atomic.Pointer[string]
	current.Store(new(""))
	begin := make(chan any)
	timer := time.AfterFunc(delay, func() { close(begin) })
	bars := mpb.New(mpb.WithOutput(c.stderr), mpb.WithWidth(30), mpb.WithRenderDelay(begin))
	bar := bars.AddBar(int64(steps)+1, mpb.BarRemoveOnComplete(), mpb.PrependDecorators(decor.Elapsed(decor.ET_STYLE_GO)),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *current.Load() })))
	return func(name string) { current.Store(&name); bar.Increment() }, func() {
		timer.Stop()
		bar.Abort(true)
		bars.Wait()
	}
}

// untilInterrupt ends the context at the first Ctrl-C, so that the command can
// write what it has. A second one ends the program.
func untilInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
