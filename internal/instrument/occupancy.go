package instrument

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/stagebar/stagebar/internal/model/work"
)

// peakWindow is the SDK's default export interval, so no burst falls between
// two exports.
const peakWindow = 60 // seconds

// Occupancy counts the calls of one stage that are in flight.
//
// A call is presumed in flight while it is not yet known whether its base
// transport will report a queue. It moves the counter, but not the peak.
type Occupancy struct {
	counter metric.Int64UpDownCounter
	stage   metric.MeasurementOption
	add     []metric.AddOption

	mu       sync.Mutex
	used     bool
	unseen   int64 // calls that entered before anything read the counter
	level    int64
	presumed int64
	// seconds is a ring with the peak of each recent second. Reading resets nothing, so any
	// number of readers see the same peak.
	seconds [peakWindow + 1]struct{ unix, peak int64 }
}

func (o *Occupancy) init(counter metric.Int64UpDownCounter, stage work.Stage) {
	o.counter = counter
	o.stage = withStage(stage)
	o.add = []metric.AddOption{o.stage}
}

// Enter counts a call in, and returns the count with it.
func (o *Occupancy) Enter(ctx context.Context) int64 { return o.move(ctx, 1, 0) }

// Leave counts a call out.
func (o *Occupancy) Leave(ctx context.Context) { o.move(ctx, -1, 0) }

// Presume counts a call in until Confirm or Retract settles it.
func (o *Occupancy) Presume(ctx context.Context) int64 { return o.move(ctx, 1, 1) }

// Retract counts out a presumed call that has turned out to be still in a queue.
func (o *Occupancy) Retract(ctx context.Context) { o.move(ctx, -1, -1) }

// Confirm settles that a presumed call was in flight, as were those beside it.
func (o *Occupancy) Confirm() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.presumed--
	o.notePeak(o.level)
}

func (o *Occupancy) move(ctx context.Context, calls, presumed int64) int64 {
	// The global provider may be set while calls are in flight. The counter missed their +1,
	// so it must not get their -1, or it would stay below zero.
	seen := calls < 0 || o.counter.Enabled(ctx)
	o.mu.Lock()
	if !seen || calls < 0 && o.unseen > 0 {
		seen, o.unseen = false, o.unseen+calls
	}
	o.used = o.used || seen
	before := o.level - o.presumed
	o.level += calls
	o.presumed += presumed
	o.notePeak(max(before, o.level-o.presumed))
	level := o.level
	o.mu.Unlock()
	if seen {
		o.counter.Add(ctx, calls, o.add...)
	}
	return level
}

func (o *Occupancy) notePeak(level int64) {
	now := time.Now().Unix()
	second := &o.seconds[uint64(now)%uint64(len(o.seconds))]
	if second.unix != now {
		second.unix, second.peak = now, 0
	}
	second.peak = max(second.peak, level)
}

func (o *Occupancy) observePeak(observer metric.Observer, gauge metric.Int64Observable) {
	o.mu.Lock()
	used, peak, now := o.used, o.level, time.Now().Unix()
	for _, second := range o.seconds {
		if now-second.unix <= peakWindow {
			peak = max(peak, second.peak)
		}
	}
	o.mu.Unlock()
	if used {
		observer.ObserveInt64(gauge, peak, o.stage)
	}
}
