# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1s

tests:
  - name: starvation fires, names the line, and ends after the recovery
    interval: 1s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="a"}', values: 4x180 }
      - { series: 'starvelab_workers_blocked{job="api",instance="a"}', values: 0x59 4x59 0x60 }
      - series: 'starvelab_finding_time_lost_seconds{job="api",instance="a",kind="worker-blocked",route="/orders/{id}",location="src/orders.rs:12"}'
        values: _x60 0+4x59 stale
      # Another instance's finding must not show up in this alert.
      - series: 'starvelab_finding_time_lost_seconds{job="api",instance="b",kind="worker-busy"}'
        values: 1x180
    alert_rule_test:
      - { alertname: WorkersStarved, eval_time: 70s }
      - alertname: WorkersStarved
        eval_time: 100s
        exp_alerts:
          - exp_labels: { job: api, instance: a, severity: critical }
            exp_annotations:
              summary: 100% of the workers of a are blocked
              description: worker-blocked in /orders/{id} at src/orders.rs:12. GET /diagnosis on the probe has the stack.
              runbook: docs/alerts.md#workersstarved
      - { alertname: WorkersStarved, eval_time: 140s }

  - name: starvation fires at a 15 s scrape too, and one sick instance is not averaged away
    interval: 15s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="a"}', values: 4x8 }
      - { series: 'starvelab_workers_blocked{job="api",instance="a"}', values: 0 0 4x6 }
      - { series: 'starvelab_workers{job="api",instance="b"}', values: 64x8 }
      - { series: 'starvelab_workers_blocked{job="api",instance="b"}', values: 0x8 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 80s
        exp_samples:
          - labels: ALERTS{alertname="WorkersStarved",alertstate="firing",severity="critical",job="api",instance="a"}
            value: 1

  - name: a short stall, a look-alike and a deep queue that moves alert nobody
    interval: 1s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="a"}', values: 4x240 }
      - { series: 'starvelab_workers_blocked{job="api",instance="a"}', values: 0x59 4x9 0x170 }
      - { series: 'starvelab_findings{job="api",instance="a",kind="worker-blocked"}', values: 0x59 1x19 0x160 }
      - { series: 'starvelab_findings{job="api",instance="a",kind="blocking-pool-full"}', values: 0x59 1x9 0x170 }
      - { series: 'starvelab_findings{job="api",instance="a",kind="cpu-saturated"}', values: 1x240 }
      - { series: 'starvelab_job_retries_total{job="api",instance="a"}', values: 0x240 }
      - { series: 'starvelab_job_queue_depth{job="api",instance="a",queue="jobs"}', values: 50000x240 }
      - { series: 'starvelab_job_queue_age_seconds{job="api",instance="a",queue="jobs"}', values: 5x240 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[4m])', eval_time: 4m }

  - name: blocking that takes 3 of 8 workers warns before they starve, and a little or a burst does not
    interval: 15s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="filling"}', values: 8x24 }
      - { series: 'starvelab_workers_blocked{job="api",instance="filling"}', values: 3x24 }
      - { series: 'starvelab_workers_blocked_seconds_total{job="api",instance="filling"}', values: 0+45x24 }
      - { series: 'starvelab_workers{job="api",instance="little"}', values: 8x24 }
      - { series: 'starvelab_workers_blocked_seconds_total{job="api",instance="little"}', values: 0+15x24 }
      - { series: 'starvelab_workers{job="api",instance="burst"}', values: 8x24 }
      - { series: 'starvelab_workers_blocked_seconds_total{job="api",instance="burst"}', values: 0x13 120x10 }
      - { series: 'starvelab_workers{job="api",instance="never"}', values: 8x24 }
      - { series: 'starvelab_workers_blocked_seconds_total{job="api",instance="never"}', values: 0x24 }
    alert_rule_test:
      - { alertname: WorkersFillingUp, eval_time: 1m }
      - { alertname: WorkersStarved, eval_time: 5m }
      - alertname: WorkersFillingUp
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: api, instance: filling, severity: warning }
            exp_annotations:
              summary: Blocking will fill the workers of filling at 2.7 times the present load
              description: GET /diagnosis on the probe has the stack.
              runbook: docs/alerts.md#workersfillingup

  - name: one blocked worker is critical only if it stops the accepting
    interval: 1s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="stalled"}', values: 4x60 }
      - { series: 'starvelab_workers_blocked{job="api",instance="stalled"}', values: 1x60 }
      - { series: 'starvelab_accept_queue_length{job="api",instance="stalled"}', values: 0+1x60 }
      - { series: 'starvelab_workers{job="api",instance="serving"}', values: 4x60 }
      - { series: 'starvelab_workers_blocked{job="api",instance="serving"}', values: 1x60 }
      - { series: 'starvelab_accept_queue_length{job="api",instance="serving"}', values: 3x9 0 3x29 0x19 }
      - { series: 'starvelab_workers{job="api",instance="busy"}', values: 4x60 }
      - { series: 'starvelab_workers_blocked{job="api",instance="busy"}', values: 0x60 }
      - { series: 'starvelab_accept_queue_length{job="api",instance="busy"}', values: 9x60 }
      # WorkersStarved has this one.
      - { series: 'starvelab_workers{job="api",instance="starved"}', values: 4x60 }
      - { series: 'starvelab_workers_blocked{job="api",instance="starved"}', values: 4x60 }
      - { series: 'starvelab_accept_queue_length{job="api",instance="starved"}', values: 9x60 }
    alert_rule_test:
      - { alertname: IoStalled, eval_time: 30s }
      - alertname: IoStalled
        eval_time: 50s
        exp_alerts:
          - exp_labels: { job: api, instance: stalled, severity: critical }
            exp_annotations:
              summary: A worker of stalled is blocked, and nobody accepts connections
              description: GET /diagnosis on the probe has the stack.
              runbook: docs/alerts.md#iostalled

  - name: one worker that computes without yielding is a warning
    interval: 1s
    input_series:
      - { series: 'starvelab_workers{job="api",instance="a"}', values: 4x180 }
      - { series: 'starvelab_workers_blocked{job="api",instance="a"}', values: 0x180 }
      - { series: 'starvelab_findings{job="api",instance="a",kind="worker-busy"}', values: 1x180 }
      - { series: 'starvelab_finding_time_lost_seconds{job="api",instance="a",kind="worker-busy"}', values: 0+1x180 }
    alert_rule_test:
      - { alertname: WorkersStarved, eval_time: 3m }
      - alertname: WorkerHeld
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: api, instance: a, severity: warning }
            exp_annotations:
              summary: Code on a keeps holding a worker without yielding
              description: worker-busy. GET /diagnosis on the probe has the stack.
              runbook: docs/alerts.md#workerheld

  - name: a full blocking pool fires
    interval: 1s
    input_series:
      - { series: 'starvelab_findings{job="api",instance="a",kind="blocking-pool-full"}', values: 1x30 }
    alert_rule_test:
      - alertname: BlockingPoolFull
        eval_time: 20s
        exp_alerts:
          - exp_labels: { job: api, instance: a, severity: critical }
            exp_annotations:
              summary: spawn_blocking calls on a wait for a thread
              description: GET /diagnosis on the probe has the stack.
              runbook: docs/alerts.md#blockingpoolfull

  - name: a backlog fires once for all the instances of a store
    interval: 1s
    input_series:
      - { series: 'starvelab_job_queue_age_seconds{job="api",instance="a",queue="jobs"}', values: 0+1x90 }
      - { series: 'starvelab_job_queue_age_seconds{job="api",instance="b",queue="jobs"}', values: 0+1x90 }
      - { series: 'starvelab_job_queue_age_seconds{job="api",instance="a",queue="webhooks"}', values: 0x90 }
    alert_rule_test:
      - { alertname: JobBacklog, eval_time: 50s }
      - alertname: JobBacklog
        eval_time: 90s
        exp_alerts:
          - exp_labels: { job: api, queue: jobs, severity: warning }
            exp_annotations:
              summary: The next in the jobs queue has waited 1m 30s
              runbook: docs/alerts.md#jobbacklog

  - name: a store that cannot be read fires
    interval: 1s
    input_series:
      - { series: 'starvelab_job_retries_total{job="api",instance="a"}', values: 0x90 }
      - { series: 'starvelab_job_queue_age_seconds{job="api",instance="a",queue="jobs"}', values: 0x29 stale }
    alert_rule_test:
      - { alertname: JobStoreUnreachable, eval_time: 50s }
      - alertname: JobStoreUnreachable
        eval_time: 70s
        exp_alerts:
          - exp_labels: { job: api, instance: a, severity: critical }
            exp_annotations:
              summary: a cannot read its job store
              runbook: docs/alerts.md#jobstoreunreachable
