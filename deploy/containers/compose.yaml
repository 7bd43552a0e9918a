# One GPU node without Slurm. docs/install.md says how to start it.
name: gputally

x-gputally: &gputally
  image: gputally
  pull_policy: never
  restart: unless-stopped

x-all-gpus: &all-gpus
  resources:
    reservations:
      devices:
        - { driver: nvidia, count: all, capabilities: [gpu] }

services:
  daemon:
    <<: *gputally
    command: [gputallyd, serve]
    deploy: *all-gpus
    # NVML's setters need these, and a lease ends with its process on the host.
    user: root
    cap_add: [SYS_ADMIN]
    pid: host
    network_mode: none
    volumes:
      - /run/gputallyd:/run/gputallyd
      # The journal must outlive the container, so that a crash is undone.
      - /run/gputally:/run/gputally

  exporter:
    <<: *gputally
    command: [gputally, watch, --quiet, --all-gpus, --listen, "0.0.0.0:9410"]
    deploy: *all-gpus
    uts: host

  tuning:
    <<: *gputally
    command: [gputally, serve, --listen, "0.0.0.0:7787", --state-file, /var/lib/gputally/serve.db]
    # It asks for no token, since Zeus's clients cannot send one.
    ports: ["127.0.0.1:7787:7787"]
    volumes: [tuning:/var/lib/gputally]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-source.yml:/etc/grafana/provisioning/datasources/gputally.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/gputally.yml:ro
      - ../grafana:/etc/grafana/gputally:ro
      - grafana:/var/lib/grafana

volumes:
  tuning:
  prometheus:
  grafana:
