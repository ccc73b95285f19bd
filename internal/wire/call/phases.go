package call

import (
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Millis returns an attribute that holds a length of time in milliseconds.
func Millis(key attribute.Key, length time.Duration) attribute.KeyValue {
	return key.Float64(float64(length) / float64(time.Millisecond))
}

// Phase returns the phase that the call is in.
func (c *Call) Phase() work.Phase { return c.phase }

// Enter ends the current phase and begins a later one. Phases only move forward,
// since what reports them can repeat itself, or come late.
func (c *Call) Enter(phase work.Phase, at time.Time) {
	if phase <= c.phase {
		return
	}
	length := max(at.Sub(c.phaseStart), 0)
	c.Note(Millis(names.PhaseKey(c.phase), length))
	if c.phase == work.Queue {
		c.meters.RecordQueue(c.ctx, work.Wire, length)
	}
	c.phase, c.phaseStart = phase, c.phaseStart.Add(length)
}

// closePhases ends the phase that the call is in when it stops.
func (c *Call) closePhases(end time.Time) {
	switch c.phase {
	case work.FirstByte: // No first byte came, so there is no time to it.
		return
	case work.FirstToken: // A reply without tokens is all stream.
		c.phase = work.Stream
	}
	c.Enter(work.Unphased, end)
}

type flightState uint8

const (
	notInFlight flightState = iota
	presumed                // counted, since a base transport without httptrace hooks never says when it sends
	inFlight
)

// CountIn counts the call as in flight, if it is not.
func (c *Call) CountIn() {
	switch c.flight {
	case notInFlight:
		c.Note(names.InFlightKey.Int64(c.meters.Wire.Enter(c.ctx)))
	case presumed:
		c.meters.Wire.Confirm()
	case inFlight:
	}
	c.flight = inFlight
}

// Presume counts the call as in flight from at, unless Retract follows.
func (c *Call) Presume(at time.Time) {
	c.flight = presumed
	c.Note(Millis(names.PhaseKey(work.Queue), at.Sub(c.Start)), names.InFlightKey.Int64(c.meters.Wire.Presume(c.ctx)))
}

// Retract notes that a call which was presumed in flight is still in a queue.
func (c *Call) Retract() {
	if c.flight == presumed {
		c.flight = notInFlight
		c.meters.Wire.Retract(c.ctx)
	}
}

// CountOut takes the call out of flight, if it is in it.
func (c *Call) CountOut() {
	if c.flight != notInFlight {
		c.CountIn()
		c.meters.Wire.Leave(c.ctx)
		c.flight = notInFlight
	}
}
