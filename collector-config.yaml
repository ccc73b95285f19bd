# An OpenTelemetry Collector for stagebar: OTLP in; traces to Jaeger and to a
# file; metrics to Prometheus. It needs the contrib distribution. Everything is
# on loopback unless a variable says otherwise.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:STAGEBAR_OTLP_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:STAGEBAR_OTLP_HTTP:-127.0.0.1:4318}

processors:
  batch:

exporters:
  otlp_grpc/jaeger:
    # Not 4317, which is this Collector's own port.
    endpoint: ${env:STAGEBAR_JAEGER:-127.0.0.1:14317}
    tls:
      insecure: true
  file:
    # "stagebar report" reads this file.
    path: ${env:STAGEBAR_TRACE_FILE:-collector-traces.jsonl}
    append: true
  prometheus:
    endpoint: ${env:STAGEBAR_PROMETHEUS:-127.0.0.1:8889}

service:
  telemetry:
    metrics:
      level: none # Otherwise the Collector opens a port for its own metrics.
  pipelines:
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlp_grpc/jaeger, file]
    metrics:
      receivers: [otlp]
      processors: [batch]
      exporters: [prometheus]
