global:
  # The incident takes seconds. Grafana's datasource has the same figure as `timeInterval`.
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: starvelab
    static_configs:
      - targets: [lab:9464]
    # The services of the nats and temporal profiles: each replica, and only while it runs.
    dns_sd_configs:
      - names: [api-1, api-2, worker, workflows]
        type: A
        port: 9464
        refresh_interval: 5s
