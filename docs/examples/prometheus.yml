# Prometheus: finds every process of a tree through /targets, and scrapes each one's /metrics.
scrape_configs:
  - job_name: profhttp
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/profhttp/token
    http_sd_configs:
      # One entry for each tree.
      - url: http://127.0.0.1:6060/targets
        refresh_interval: 30s
        authorization:
          type: Bearer  # some versions do not default to it here
          credentials_file: /etc/profhttp/token
