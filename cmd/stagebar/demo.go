package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/demo"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/profile"
	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/whatif"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

func demoCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run four experiments that need no key or server",
		Example: "  stagebar demo\n  stagebar diff stagebar-demo/naive stagebar-demo/ignores",
		Args:    takes(0, 0, "no arguments"),
	}
	rec := recordingFlags(cmd, "stagebar-demo")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := readTargets(rec.otlp)
		if err != nil {
			return err
		}
		ctx, stop := untilInterrupt(cmd.Context())
		defer stop()
		e := experiments{c, rec.out, targets, screen.NewPage(widthOf(c.stdout))}
		for _, experiment := range []func(context.Context) error{e.ignores, e.overlap, e.outside, e.try} {
			if err := experiment(ctx); err != nil {
				_ = e.page.Print(c.stdout) // What was done is still worth showing.
				return err
			}
		}
		if err := e.page.Print(c.stdout); err != nil {
			return err
		}
		next := filepath.Join(rec.out, "outside")
		c.say(fmt.Sprintf("the seven runs are in %s; next, try: stagebar report %s", rec.out, next))
		return nil
	}
	cmd.AddCommand(pretendCommand())
	return cmd
}

type experiments struct {
	console
	out     string
	targets otlpenv.Targets
	page    *screen.Page
}

func (e *experiments) record(
	ctx context.Context, name string, settings map[string]string, work func(*recorder.Pipeline) error,
) (demo.Named, error) {
	run, _, err := recordRun(ctx, filepath.Join(e.out, name), e.targets, recorder.Encoder{Settings: settings}, work)
	if err == nil && run.Lost.Forward.N() > 0 { // The collector is down, and each later run would wait for it.
		e.targets = otlpenv.Targets{}
		e.say("the other runs are not forwarded; send them later with stagebar push")
	}
	return demo.Named{Name: name, Run: run}, err
}

func (e *experiments) ignores(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "stagebar-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	root := filepath.Join(scratch, "demo-service")
	if err := demo.WriteService(root); err != nil {
		return err
	}
	var runs [2]demo.Named
	for i, name := range []string{"naive", "ignores"} {
		cfg := profile.Config{
			Root: root, Ignores: i == 1, Cap: work.DefaultCap, Runs: defaultRuns, Warmup: 1,
			Say: e.say, OnStage: func(string) {},
		}
		passes := func(p *recorder.Pipeline) error { return profile.Run(ctx, cfg, p) }
		runs[i], err = e.record(ctx, name, cfg.Settings(ctx), passes)
		if err != nil {
			return err
		}
	}
	e.page.Wrap("1. ", "A service with a fat node_modules, with ignores off and on. "+
		"The endpoint is the mock, so this measures no model.")
	demo.Stages(e.page, runs[0], runs[1])
	demo.Finding(e.page, runs[0])
	return nil
}

func (e *experiments) overlap(ctx context.Context) (err error) {
	var runs [2]demo.Named
	for i, name := range []string{"serial", "overlap"} {
		settings := map[string]string{names.SettingEndpoint: names.EndpointMock, "tools": name}
		runs[i], err = e.record(ctx, name, settings, func(p *recorder.Pipeline) error { return demo.Loop(ctx, p, i+1) })
		if err != nil {
			return err
		}
	}
	e.page.Gap()
	e.page.Wrap("2. ", "A loop of plan, two tools and recap, with the tools in turn and together.")
	demo.Stages(e.page, runs[0], runs[1])
	demo.Occupancy(e.page, runs[0], runs[1])
	demo.Finding(e.page, runs[0])
	predicted := whatif.Predict(runs[0].Timeline, whatif.Change{Overlap: overlap.Candidates(runs[0].Timeline)})
	e.page.Gap()
	e.page.Wrap("", fmt.Sprintf("From serial alone, whatif predicted %s. The overlap run measured %s.",
		words.Time(predicted.Wall), words.Time(runs[1].Rows.Wall())))
	return nil
}
