# Parca: CPU, heap and thread profiles of every process of a tree.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: profhttp
    scrape_interval: 10s
    authorization:
      credentials_file: /etc/profhttp/token
    http_sd_configs:
      - url: http://127.0.0.1:6060/targets
        refresh_interval: 30s
        authorization:
          type: Bearer  # some versions do not default to it here
          credentials_file: /etc/profhttp/token
    profiling_config:
      pprof_config:
        # Only Go has these two.
        block:
          enabled: false
        mutex:
          enabled: false
