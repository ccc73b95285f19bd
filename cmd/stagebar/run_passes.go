package main

import (
	"context"
	"fmt"
	"os"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/runfolder"
)

// passes counts through the warm-ups and the measured passes of run, up to the first
// that fails or is interrupted.
type passes struct {
	*runFlags
	workplace *workplace
	done      int
	exit      capture.Exit // of the last thing that ran
	err       error
}

func (f *runFlags) newPasses(c console, child *capture.Child) *passes {
	// The run that is being written would make each copy differ from the last.
	if _, err := os.Stat(f.out); f.tapes.source != nil && (err != nil || runfolder.IsRun(f.out)) {
		f.tapes.source.LeaveOut(f.out)
	}
	return &passes{runFlags: f, workplace: &workplace{console: c, child: child, tapes: f.tapes}}
}

func (p *passes) mayGoOn() bool { return p.err == nil && p.exit.OK() && p.done < p.warmup+p.runs }

func (p *passes) finish(exit capture.Exit, err error) { p.exit, p.err, p.done = exit, err, p.done+1 }

// prepareNext makes the next pass's tree if one is due, and reports whether that may start.
func (p *passes) prepareNext(ctx context.Context) bool {
	if p.mayGoOn() {
		p.exit, p.err = p.workplace.renew(ctx)
	}
	if p.mayGoOn() {
		p.exit, p.err = p.workplace.runScript("--prepare", p.prepare)
	}
	if p.mayGoOn() {
		p.exit = p.workplace.settle()
	}
	return p.mayGoOn()
}

// measure records the passes, of which the first is prepared already, and prints the report.
func (p *passes) measure(ctx context.Context, c console, session *capture.Session, targets otlpenv.Targets) {
	p.workplace.note(p.encoder.Settings)
	run, path, err := recordRun(ctx, p.out, targets, p.encoder, func(pipeline *recorder.Pipeline) error {
		session.RecordTo(pipeline)
		for ready := true; ready; ready = p.prepareNext(ctx) {
			p.finish(session.Measure(ctx, p.done-p.warmup+1))
		}
		_ = session.Close() // The last spans must be in before the run is saved. run asks again for the error.
		session.AddLargeFolders(ctx)
		pipeline.Recorder.SetNotes(session.Notes()...)
		return nil
	})
	if run == nil {
		p.err = err
		return
	}
	if run.Spans > 0 {
		fmt.Fprintln(c.stderr)
		_ = report.Write(c.stderr, run, widthOf(c.stderr)) // There is nowhere left to say that this failed.
		c.say("the run is in " + path)
	}
	if err != nil { // The status stays the command's, even if its run is not whole.
		c.say(err.Error())
	}
}

// outcome removes the copies. It returns the error that gives the exit status, unless Ctrl-C ends the program first.
func (p *passes) outcome(c console) error {
	p.workplace.close()
	if all := p.warmup + p.runs; p.done < all && p.exit.Code != 0 {
		c.say(fmt.Sprintf("the command ended with status %d, so the repeats stopped after %d of %d",
			p.exit.Code, p.done, all))
	}
	if p.exit.CtrlC {
		capture.RaiseInterrupt()
	}
	if p.err != nil && p.exit.Code == 0 {
		return p.err
	}
	return exitError{p.exit.Code, p.err}
}
