# Jaeger, behind a Collector that runs the repository's own collector-config.yaml.
# Every port is published on loopback only.
name: stagebar
services:
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports:
      - 127.0.0.1:16686:16686
  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    command: [--config, /etc/stagebar/collector-config.yaml]
    user: "0" # A new volume belongs to root.
    environment:
      STAGEBAR_OTLP_GRPC: 0.0.0.0:4317
      STAGEBAR_OTLP_HTTP: 0.0.0.0:4318
      STAGEBAR_PROMETHEUS: 0.0.0.0:8889
      STAGEBAR_JAEGER: jaeger:4317
      STAGEBAR_TRACE_FILE: /data/traces.jsonl
    volumes:
      - ../../collector-config.yaml:/etc/stagebar/collector-config.yaml:ro
      - traces:/data
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
      - 127.0.0.1:8889:8889
    depends_on: [jaeger]
volumes:
  traces:
