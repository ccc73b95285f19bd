global:
  scrape_interval: 15s
scrape_configs:
  - job_name: agents
    honor_labels: true # The label "job" is then the agent's service.
    static_configs:
      - targets: [collector:8889]
  - job_name: collectors
    static_configs:
      - targets: [collector:8888]
