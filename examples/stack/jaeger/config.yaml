# Jaeger for the tests: in memory, and on loopback. With no config it would bind
# every interface and trace itself.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:STAGEBAR_JAEGER:-127.0.0.1:14317}
exporters:
  jaeger_storage_exporter:
    trace_storage: memory
extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 100000
  jaeger_query:
    storage:
      traces: memory
    enable_tracing: false
    http:
      endpoint: ${env:STAGEBAR_JAEGER_UI:-127.0.0.1:16686}
    grpc:
      endpoint: 127.0.0.1:0
service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
