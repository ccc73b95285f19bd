package names

import "go.opentelemetry.io/otel/attribute"

// The metrics of the Collector's connector.
const (
	MetricStageTime     = "stagebar.stage.time"
	MetricTurnDuration  = "stagebar.turn.duration"
	MetricTurnOccupancy = "stagebar.turn.occupancy"
	MetricCost          = "stagebar.cost_usd"
	MetricUnpriced      = "stagebar.calls_without_cost"
)

// OwnerKey is the attribute of [MetricStageTime] that names the owner. On a span from a log,
// it says that the span is an approval, a hook, a wait for background work or a sleep.
const OwnerKey = attribute.Key("stagebar.owner")

// Overflow stands for every owner, or service, past the connector's limit.
const Overflow = "(overflow)"
