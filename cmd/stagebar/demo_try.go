package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/demo"
	"github.com/stagebar/stagebar/internal/recorder"
)

// try proves a fix for the pretend agent's slow tests, as "stagebar try" would.
func (e *experiments) try(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "stagebar-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	project := filepath.Join(scratch, "project")
	if err := demo.WriteProject(project); err != nil {
		return err
	}
	args, proxy, stop, err := startPretending()
	if err != nil {
		return err
	}
	defer stop()

	f := tryFlags{change: demo.FewerTests, looks: compare.UntilItCanTell, runFlags: &runFlags{
		recording: &recording{out: e.out}, proxies: []string{proxy}, noProcesses: true,
		tapes: &tapeOptions{folder: project}, encoder: recorder.Encoder{Settings: map[string]string{}},
	}}
	f.forwardTo = &e.targets
	result, err := f.try(ctx, console{stderr: io.Discard}, args)
	if err != nil {
		return err
	}
	e.page.Gap()
	e.page.Wrap("4. ", "That agent again, in a small repository. try records it once, and replays it in fresh copies "+
		"without and with a change: to run one suite of tests, and not four.")
	e.page.Gap()
	e.page.Command("", "stagebar try --pace 0 --change '"+demo.FewerTests+"' -- AGENT")
	result.AddAnswer(e.page)
	return nil
}
