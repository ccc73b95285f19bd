# The first tier of a fleet, on the stock contrib image. It sends all the spans of
# a trace to the same Collector of the second tier, which runs the connector.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:STAGEBAR_OTLP_GRPC:-127.0.0.1:4317}
      http:
        endpoint: ${env:STAGEBAR_OTLP_HTTP:-127.0.0.1:4318}

exporters:
  loadbalancing/traces:
    routing_key: traceID
    protocol: &protocol
      otlp:
        tls:
          insecure: true
    resolver: &second-tier
      dns:
        hostname: ${env:STAGEBAR_SECOND_TIER} # a name with an address for each Collector
  # An agent's own metrics must stay on one Collector, or they would count twice.
  loadbalancing/metrics:
    routing_key: resource
    protocol: *protocol
    resolver: *second-tier

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [loadbalancing/traces]
    metrics:
      receivers: [otlp]
      exporters: [loadbalancing/metrics]
