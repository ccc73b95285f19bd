package capture

import (
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	// provisionalEvery is how often what the watchers have seen is written, at the most.
	provisionalEvery = 250 * time.Millisecond
	// That takes longer as the pass grows, and gets no more than one part in this many of the time.
	provisionalShare = 200
	// A process that lives on is written again when it has grown by one part in this many.
	provisionalGrowth = 8
)

// keepProvisional writes what the watchers have seen so far as unfinished spans, until stop
// is called. They stand if stagebar is killed, and are never forwarded.
func (s *Session) keepProvisional(pass *pass, w watchers) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer contain.Panic(nil)
		for pause := provisionalEvery; ; {
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
			began := time.Now()
			s.pipeline.Recorder.AddTraces(pass.provisional.news(pass, w.soFar(s.spansOf(pass))))
			pause = max(provisionalEvery, provisionalShare*time.Since(began))
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// provisional has the id and the length with which each observation was last written.
type provisional map[observationKey]struct {
	id     pcommon.SpanID
	length time.Duration
	isOpen bool
}

type observationKey struct {
	name  string
	start int64
	rank  int
}

func keyOf(o observation) observationKey { return observationKey{o.name, o.start.UnixNano(), o.rank} }

// takeID returns the id under which an observation was written, once. It is invalid if there is none.
func (p provisional) takeID(o observation) trace.SpanID {
	defer delete(p, keyOf(o))
	return trace.SpanID(p[keyOf(o)].id)
}

// news returns the observations that are new, or have grown, as spans.
func (p provisional) news(pass *pass, seen []observation) ptrace.Traces {
	traces := newLocalTraces()
	for _, o := range seen {
		key, length := keyOf(o), o.end.Sub(o.start)
		last, known := p[key]
		if known && o.isOpen == last.isOpen && (length == last.length ||
			o.isOpen && length-last.length < length/provisionalGrowth) {
			continue
		}
		span := traces.add(pass, o)
		span.Attributes().PutBool(string(names.UnfinishedKey), true)
		if o.isOpen {
			span.Attributes().PutBool(string(names.OngoingKey), true)
		}
		if known {
			span.SetSpanID(last.id)
		}
		last.id, last.length, last.isOpen = span.SpanID(), length, o.isOpen
		p[key] = last
	}
	return traces.Traces
}
