# Prometheus: finds a program and all its descendants through /targets, and scrapes their /metrics.
scrape_configs:
  - job_name: profhttp
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/profhttp/token
    http_sd_configs:
      # One entry for each profhttp server.
      - url: http://127.0.0.1:6060/targets
        refresh_interval: 30s
        authorization:
          type: Bearer  # some versions of Prometheus need the type spelled out here
          credentials_file: /etc/profhttp/token
