package main

import (
	"context"
	"fmt"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/report"
)

// passes counts through the warm-ups and the measured passes of run, up to the first
// that fails or is interrupted.
type passes struct {
	*runFlags
	child *capture.Child
	done  int
	exit  capture.Exit // of the last thing that ran
	err   error
}

func (p *passes) mayGoOn() bool { return p.err == nil && p.exit.OK() && p.done < p.warmup+p.runs }

func (p *passes) finish(exit capture.Exit, err error) { p.exit, p.err, p.done = exit, err, p.done+1 }

// prepareNext runs --prepare if another pass is due, and reports whether that may start.
func (p *passes) prepareNext() bool {
	if p.mayGoOn() {
		p.exit = p.child.Stopped()
	}
	if p.mayGoOn() && p.prepare != "" {
		p.exit, p.err = p.child.Prepare(p.prepare)
		if p.err == nil && p.exit.Code != 0 && !p.exit.Stop {
			// Its status is not handed on, as it would pass for the measured command's.
			p.exit, p.err = capture.Exit{}, fmt.Errorf("the command of --prepare ended with status %d", p.exit.Code)
		}
	}
	return p.mayGoOn()
}

// measure records the passes, of which the first is prepared already, and prints the report.
func (p *passes) measure(ctx context.Context, c console, session *capture.Session, targets otlpenv.Targets) {
	run, path, err := recordRun(ctx, p.out, targets, p.encoder, func(pipeline *recorder.Pipeline) error {
		session.RecordTo(pipeline)
		for ready := true; ready; ready = p.prepareNext() {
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

// outcome returns the error that gives the exit status, unless Ctrl-C ends the program first.
func (p *passes) outcome(c console) error {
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
