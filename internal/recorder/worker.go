package recorder

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
)

const (
	// writeEvery is the longest that a span waits for the disk.
	writeEvery = 200 * time.Millisecond
	// lookEvery is how often we look whether the folder is still there.
	lookEvery = time.Minute

	rollNote    = "The agent went on into the next run, where any span that is unfinished here may have ended."
	batcherNote = "The exporter was behind a batcher, where it cannot see open, unsampled or dropped spans, " +
		"so it is unknown whether any were lost. Register it as a span processor."
)

// work runs until the shutdown. The other methods in this file expect r.mu to be held.
func (r *Recorder) work() {
	ticker, look := time.NewTicker(writeEvery), time.NewTicker(lookEvery)
	defer ticker.Stop()
	defer look.Stop()
	for {
		select {
		case <-r.stop:
			return
		case <-ticker.C:
			r.intake.copyDue()
		case <-look.C:
			r.mu.Lock()
			r.store.watchFolder()
			r.mu.Unlock()
		case <-r.intake.wake:
		}
		r.mu.Lock()
		r.drain()
		r.mu.Unlock()
	}
}

// drain moves what is waiting to the store.
func (r *Recorder) drain() {
	batches, dropped := r.intake.take()
	r.store.lost += r.refused.Swap(0)
	if dropped > 0 {
		r.store.fail(dropped, errors.New("too many were open, or waiting for the disk"))
	}
	for i, b := range batches {
		if b.startsRun || r.traceIsFull() {
			r.roll()
		}
		b.encode(r.config.Encoder)
		r.store.add(b)
		r.intake.stored(b)
		batches[i] = nil
	}
}

// traceIsFull holds the trace to a quarter of the disk limit. That leaves room for
// the derived files, and half for earlier runs.
func (r *Recorder) traceIsFull() bool {
	return r.config.DiskLimit > 0 && r.store.dir.Size() > r.config.DiskLimit/4
}

// roll moves the run to earlier/, and goes on in a new one.
func (r *Recorder) roll() {
	context := r.context(false)
	context.Files = r.listedFiles()
	context.Notes = append(slices.Clip(context.Notes), rollNote)
	r.store.roll(context)
	r.forwardBase += context.Lost.Forward.N()
	r.prune()
}

func (r *Recorder) prune() {
	if r.config.DiskLimit > 0 {
		if err := r.store.dir.Prune(r.config.DiskLimit / 2); err != nil {
			otel.Handle(fmt.Errorf("stagebar: cannot remove an earlier run: %w", err))
		}
	}
}

// context returns what is known beside the spans. At the end, what has not been
// forwarded yet counts as lost until it has.
func (r *Recorder) context(ending bool) analysis.Context {
	lost := r.notRelayed.Load() - r.forwardBase
	for _, f := range r.forwarders {
		failed, unsent := f.counts()
		lost += failed
		if ending {
			lost += unsent
		}
	}
	context := analysis.Context{
		Agents: r.config.Agents,
		Notes:  r.notes,
		Lost:   analysis.Lost{Local: maybe.Of(r.store.lost), Forward: maybe.Of(lost)},
	}
	if r.exported.Load() {
		context.Notes = append([]string{batcherNote}, r.notes...)
		if r.store.lost == 0 {
			context.Lost.Local = maybe.Int{}
		}
	}
	return context
}

func (r *Recorder) listedFiles() []analysis.File {
	rows := r.files.Load()
	if rows == nil {
		return nil
	}
	files := []analysis.File{}
	for _, row := range (*rows)() {
		files = append(files, analysis.File(row))
	}
	return files
}

func (r *Recorder) save(ending bool) (*analysis.Run, error) {
	r.drain()
	context := r.context(ending)
	context.Files, context.Running = r.listedFiles(), !ending
	run, err := r.store.save(context, ending)
	if err != nil {
		return run, fmt.Errorf("stagebar: %w", err)
	}
	return run, nil
}
