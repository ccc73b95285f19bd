# What the connector adds to the repository's collector-config.yaml. Give a
# Collector that has it both files:
#
#   collector --config collector-config.yaml --config examples/stack/collector/config.yaml
connectors:
  stagebar:

exporters:
  prometheus:
    enable_open_metrics: true # The older format has no exemplars.

service:
  telemetry:
    metrics:
      level: basic # The connector counts here what it leaves out.
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:STAGEBAR_OWN_HOST:-127.0.0.1}
                port: ${env:STAGEBAR_OWN_PORT:-8888}
  pipelines:
    # A pipeline of its own, so that a sampler in the other cannot hide turns.
    traces/stagebar:
      receivers: [otlp]
      exporters: [stagebar]
    metrics/stagebar:
      receivers: [stagebar]
      exporters: [prometheus]
