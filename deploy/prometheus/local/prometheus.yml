# For a lab and a Prometheus on one machine, without compose. docs/grafana.md has the command.
global:
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files: [../alerts.yml]

scrape_configs:
  - job_name: starvelab
    static_configs:
      - targets: [127.0.0.1:9464]
