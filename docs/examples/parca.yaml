# Parca: CPU, heap, thread and lock profiles of a program and all its descendants.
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
          type: Bearer  # some versions of Parca need the type spelled out here
          credentials_file: /etc/profhttp/token
