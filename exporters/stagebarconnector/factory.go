package stagebarconnector

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
)

// NewFactory returns the factory of the connector, whose type is "stagebar". It
// joins a pipeline of traces to a pipeline of metrics.
func NewFactory() connector.Factory {
	return connector.NewFactory(
		component.MustNewType("stagebar"),
		func() component.Config { return defaultConfig() },
		connector.WithTracesToMetrics(createTracesToMetrics, component.StabilityLevelAlpha),
	)
}

func createTracesToMetrics(
	_ context.Context, set connector.Settings, config component.Config, next consumer.Metrics,
) (connector.Traces, error) {
	return newConnector(set.TelemetrySettings, config.(*Config), next)
}
