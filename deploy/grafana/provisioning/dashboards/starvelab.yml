apiVersion: 1

providers:
  - name: starvelab
    type: file
    options:
      path: /etc/grafana/dashboards
