# Jaeger and Prometheus, behind a Collector that has stagebar's connector and runs
# the repository's own collector-config.yaml. Every port is published on loopback only.
name: stagebar
services:
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports:
      - 127.0.0.1:16686:16686
  collector:
    build:
      context: ../..
      dockerfile: examples/stack/collector/Dockerfile
    command: [--config, /etc/stagebar/collector-config.yaml, --config, /etc/stagebar/connector.yaml]
    environment:
      STAGEBAR_OTLP_GRPC: 0.0.0.0:4317
      STAGEBAR_OTLP_HTTP: 0.0.0.0:4318
      STAGEBAR_PROMETHEUS: 0.0.0.0:8889
      STAGEBAR_OWN_HOST: 0.0.0.0
      STAGEBAR_JAEGER: jaeger:4317
      STAGEBAR_TRACE_FILE: /data/traces.jsonl
    volumes:
      - ../../collector-config.yaml:/etc/stagebar/collector-config.yaml:ro
      - ./collector/config.yaml:/etc/stagebar/connector.yaml:ro
      - traces:/data
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
      - 127.0.0.1:8889:8889
    depends_on: [jaeger]
  prometheus:
    image: prom/prometheus:v2.42.0
    command: [--config.file, /etc/stagebar/prometheus.yaml, --enable-feature, exemplar-storage]
    volumes:
      - ./prometheus.yaml:/etc/stagebar/prometheus.yaml:ro
    ports:
      - 127.0.0.1:9090:9090
    depends_on: [collector]
volumes:
  traces:
