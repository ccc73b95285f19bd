package stagebarconnector

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/price/pricefile"
	"github.com/stagebar/stagebar/internal/model/span"
)

// sweepInterval is the longest that a turn which is over waits to be noticed.
const sweepInterval = time.Second

// leastShare is the fewest turns that are worth a goroutine.
const leastShare = 100

// tracesToMetrics takes spans on the pipeline's goroutines. One goroutine of its
// own closes turns, adds them up and sends the metrics on.
type tracesToMetrics struct {
	config    *Config
	next      consumer.Metrics
	logger    *zap.Logger
	telemetry *telemetry
	open      *openTurns
	totals    *totals

	stop    context.CancelFunc
	stopped chan struct{}
	once    sync.Once
}

func newConnector(set component.TelemetrySettings, config *Config, next consumer.Metrics) (*tracesToMetrics, error) {
	own, err := newTelemetry(set.MeterProvider)
	if err != nil {
		return nil, err
	}
	var prices price.Table
	if config.Prices != "" {
		if prices, err = pricefile.Read(config.Prices); err != nil {
			return nil, err
		}
	}
	return &tracesToMetrics{
		config: config, next: next, logger: set.Logger, telemetry: own,
		open: newOpenTurns(config, own), totals: newTotals(config, prices),
	}, nil
}

// Capabilities says that the spans are only read.
func (*tracesToMetrics) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// copies are cleaned batches, whose room the next copy takes over.
var copies = sync.Pool{New: func() any { return new(ptrace.NewTraces()) }}

// ConsumeTraces keeps a compact record of each span. It never fails: an error
// would make the agent send the spans again, to every other pipeline too.
func (c *tracesToMetrics) ConsumeTraces(_ context.Context, shared ptrace.Traces) error {
	// Names become labels, so they are cleaned as for a report. Other pipelines have the same spans.
	room := copies.Get().(*ptrace.Traces)
	defer copies.Put(room)
	traces := *room
	shared.CopyTo(traces)
	scrub.Traces(traces)
	records, now := dialect.Read(traces).Spans, time.Now()
	for _, resource := range traces.ResourceSpans().All() {
		count := 0
		for _, scope := range resource.ScopeSpans().All() {
			count += scope.Spans().Len()
		}
		c.open.add(origin{serviceOf(resource.Resource()), senderOf(resource.Resource())}, records[:count], now)
		records = records[count:]
	}
	return nil
}

// Start starts the goroutine.
func (c *tracesToMetrics) Start(context.Context, component.Host) error {
	ctx, stop := context.WithCancel(context.Background())
	c.stop, c.stopped = stop, make(chan struct{})
	go c.run(ctx)
	return nil
}

func (c *tracesToMetrics) run(ctx context.Context) {
	defer close(c.stopped)
	sweep := time.NewTicker(min(sweepInterval, c.config.WaitAfterRoot))
	flush := time.NewTicker(c.config.MetricsFlushInterval)
	defer sweep.Stop()
	defer flush.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-sweep.C:
			c.count(c.open.closeDue(time.Now()))
		case <-flush.C:
			c.count(c.open.closeDue(time.Now()))
			// The metrics are cumulative, so the next flush makes up for one that fails.
			if err := c.flush(ctx); err != nil && ctx.Err() == nil {
				c.logger.Warn("Failed to send the metrics on", zap.Error(err))
			}
		}
	}
}

// count analyses closed turns on every core, since that is most of the work.
func (c *tracesToMetrics) count(closed []*turn) {
	if len(closed) == 0 {
		return
	}
	now := time.Now()
	var workers sync.WaitGroup
	var mu sync.Mutex
	sessions := map[span.TraceID][]*turn{}
	var inOrder []span.TraceID
	for share := range slices.Chunk(closed, max(len(closed)/runtime.GOMAXPROCS(0)+1, leastShare)) {
		workers.Go(func() {
			for i, t := range share {
				if session, joins := c.countTrace(t, now); joins {
					mu.Lock()
					if sessions[session] == nil {
						inOrder = append(inOrder, session)
					}
					sessions[session] = append(sessions[session], t)
					mu.Unlock()
				}
				share[i] = nil // A long list is freed as it is worked through.
			}
		})
	}
	workers.Wait()
	for _, id := range inOrder {
		c.countSession(id, sessions[id], now)
	}
}

// countTrace counts the turns of a trace that stands alone. For any other it returns its session.
func (c *tracesToMetrics) countTrace(t *turn, now time.Time) (session span.TraceID, joins bool) {
	if t.isSession {
		return t.id, true
	}
	whole := timeline.Analyze(t.Spans())
	if len(whole.Turns) > 0 && !t.HasRoot() {
		c.telemetry.rootless()
	}
	if session, joins = t.sessionOf(whole); joins {
		c.open.noteJoined(t, session)
		return session, true
	}
	for _, turn := range turnsOf(whole) {
		c.totals.add(t.service, turn, now)
	}
	return session, false
}

func (c *tracesToMetrics) flush(ctx context.Context) error {
	metrics := c.totals.metrics(time.Now())
	if metrics.ResourceMetrics().Len() == 0 {
		return nil
	}
	return c.next.ConsumeMetrics(ctx, metrics)
}

// Shutdown counts every open turn as it stands, and sends the metrics a last time.
// It may be called without Start, and more than once.
func (c *tracesToMetrics) Shutdown(ctx context.Context) (err error) {
	c.once.Do(func() {
		if c.stop != nil {
			c.stop()
			select {
			case <-c.stopped:
			case <-ctx.Done():
			}
		}
		c.count(c.open.closeAll())
		err = c.flush(ctx)
	})
	return err
}
