package call

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/prompt"
)

// Scope is the instrumentation scope of the spans, which is the public package's.
const Scope = names.Module + "/otelocc"

// Client starts calls, and remembers what one call needs of those before it.
// It is safe for concurrent use.
type Client struct {
	Providers   instrument.Providers
	OmitGenAI   bool // write no gen_ai.* attributes or metrics
	OmitPrompts bool // weigh no prompts

	models     modelCache
	history    prompt.History
	asks       asks
	prompted   prompted
	background background
}

// Target is what is known of a call before it starts.
type Target struct {
	Name    string // may be empty
	URL     *url.URL
	Route   modelapi.Route
	Attempt int // as the client states it, from 1; 0 if it does not
	Start   time.Time
}

// Call is one request and its reply. The exchange or socket that carries it must call one method
// at a time, except for those of the request's body, which have a lock of their own.
type Call struct {
	Target
	client   *Client
	parent   context.Context
	ctx      context.Context
	span     trace.Span
	meters   *instrument.Meters
	observed bool

	phase      work.Phase
	phaseStart time.Time
	flight     flightState
	request    request
	reply      reply
	end        time.Time

	attrs     []attribute.KeyValue // waiting to be set on the span
	attrSpace [24]attribute.KeyValue
}

// Start starts c, in the queue. Stop and then End must follow.
func (client *Client) Start(ctx context.Context, c *Call, target Target) {
	c.Target, c.client, c.parent, c.meters, c.phaseStart = target, client, ctx, client.Providers.Meters(), target.Start
	kind := work.HTTPCall
	if target.Route.API != "" {
		kind = work.ModelCall
	}
	address, port := c.server()
	attrs := append(c.attrSpace[:0],
		names.StageKey.String(work.Wire.String()), names.KindKey.String(kind.String()), address, port)
	if target.Attempt > 0 {
		attrs = append(attrs, names.AttemptKey.Int(target.Attempt))
	}
	name := work.Wire.String()
	if target.Name != "" {
		name += " " + target.Name
	}
	c.ctx, c.span = client.Providers.Start(ctx, Scope, name,
		trace.WithTimestamp(target.Start), trace.WithAttributes(attrs...))
	c.attrs = c.attrSpace[:0]
	c.observed = c.span.IsRecording() || c.meters.Enabled(c.ctx)
}

// Context returns the context that has the call's span.
func (c *Call) Context() context.Context { return c.ctx }

// Observed reports whether anything records the call.
func (c *Call) Observed() bool { return c.observed }

func (c *Call) server() (address, port attribute.KeyValue) {
	number := 80
	if c.URL.Port() != "" {
		number, _ = strconv.Atoi(c.URL.Port())
	} else if c.URL.Scheme == "https" {
		number = 443
	}
	return semconv.ServerAddress(c.URL.Hostname()), semconv.ServerPort(number)
}

// Note keeps attributes for the next Publish.
func (c *Call) Note(attrs ...attribute.KeyValue) { c.attrs = append(c.attrs, attrs...) }

// Publish sets what has been noted on the span, so that a call which hangs shows
// how far it got.
func (c *Call) Publish() {
	if len(c.attrs) > 0 {
		c.span.SetAttributes(c.attrs...)
		c.attrs = c.attrs[:0]
	}
}

// Event adds an event to the span.
func (c *Call) Event(name string, at time.Time) {
	if c.span.IsRecording() {
		c.span.AddEvent(name, trace.WithTimestamp(at))
	}
}

// Stop stops the call's clock and takes it out of flight.
func (c *Call) Stop(at time.Time) {
	c.end = at
	c.closePhases(at)
	c.CountOut()
}

// End records a call that has stopped. errorType is empty if it succeeded.
func (c *Call) End(errorType string) {
	if c.observed {
		c.describeOutcome(errorType)
		c.Publish()
	}
	if errorType != "" {
		errtype.Mark(c.span, errorType)
	}
	c.meters.RecordStage(c.ctx, work.Wire, c.end.Sub(c.Start))
	c.span.End(trace.WithTimestamp(c.end))
}

func (c *Call) describeOutcome(errorType string) {
	defer contain.Panic(nil)
	facts := c.Facts()
	c.Note(names.BytesInKey.Int64(c.reply.received))
	if c.reply.answered {
		c.Note(names.StreamedKey.Bool(facts.Streamed))
	}
	c.settle(facts, c.end)
	switch api := cmp.Or(facts.API, c.Route.API); {
	case c.reply.polled != nil:
		c.endPoll()
	case facts.Queued:
		c.Note(names.KindKey.String(work.HTTPCall.String()))
		c.client.background.add(facts.ID, c)
	case api != "" && !c.request.prewarm:
		if c.Route.API == "" {
			c.Note(names.KindKey.String(work.ModelCall.String()))
		}
		c.describeReply(facts, errorType)
		c.describeModel(api, facts, errorType)
	}
}
