scrape_configs:
  - job_name: gputally
    scrape_interval: 10s
    static_configs:
      - targets: ["exporter:9410"]
