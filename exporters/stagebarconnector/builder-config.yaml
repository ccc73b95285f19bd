# A manifest for the OpenTelemetry Collector Builder. From this folder:
#
#   go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config builder-config.yaml
#
# Add the components that your own Collector needs.
dist:
  name: otelcol-stagebar
  description: An OpenTelemetry Collector with stagebar's connector
  output_path: ./_build

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
processors:
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
connectors:
  - gomod: github.com/stagebar/stagebar/exporters/stagebarconnector v0.0.0
    path: .
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0

# The connector uses the repository's own packages. The path is from output_path.
replaces:
  - github.com/stagebar/stagebar => ../../..
