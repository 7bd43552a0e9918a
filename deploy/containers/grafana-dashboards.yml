apiVersion: 1
providers:
  - name: gputally
    type: file
    options:
      path: /etc/grafana/gputally
