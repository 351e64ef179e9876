global:
  # The incident takes seconds. Grafana's datasource has the same figure as `timeInterval`.
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: starvelab
    static_configs:
      - targets: [lab:9464]
