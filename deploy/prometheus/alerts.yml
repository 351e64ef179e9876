# For the lab, and for any service that uses the probe. They need a scrape at least every 30s.
groups:
  - name: starvelab-runtime
    rules:
      - alert: WorkersStarved
        # An average, since a worker between two blocking calls is not blocked for an instant.
        expr: avg_over_time(starvelab_workers_blocked[30s]) / starvelab_workers > 0.5
        for: 10s
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of the workers of {{ $labels.instance }} are blocked"
          description: &findings >-
            {{ range printf "starvelab_finding_time_lost_seconds{job=%q,instance=%q}" $labels.job $labels.instance | query | sortByLabel "location" -}}
            {{ .Labels.kind }}{{ with .Labels.route }} in {{ . }}{{ end }}{{ with .Labels.location }} at {{ . }}{{ end }}.
            {{ end }}GET /diagnosis on the probe has the stack.
          runbook: docs/alerts.md#workersstarved

      - alert: WorkersFillingUp
        # The value is how many times the present load would keep every worker blocked.
        expr: starvelab_workers / rate(starvelab_workers_blocked_seconds_total[2m]) < 4
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Blocking will fill the workers of {{ $labels.instance }} at {{ $value | printf "%.1f" }} times the present load
          description: *findings
          runbook: docs/alerts.md#workersfillingup

      - alert: IoStalled
        # One blocked worker can stop the I/O of all, and that is too few for WorkersStarved.
        expr: starvelab_accept_queue_length > 0 and (starvelab_workers_blocked > 0) <= starvelab_workers / 2
        for: 40s
        labels:
          severity: critical
        annotations:
          summary: A worker of {{ $labels.instance }} is blocked, and nobody accepts connections
          description: *findings
          runbook: docs/alerts.md#iostalled

      - alert: WorkerHeld
        expr: max without (kind) (starvelab_findings{kind=~"worker-blocked|worker-busy"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Code on {{ $labels.instance }} keeps holding a worker without yielding
          description: *findings
          runbook: docs/alerts.md#workerheld

      - alert: BlockingPoolFull
        expr: max without (kind) (starvelab_findings{kind="blocking-pool-full"}) > 0
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: spawn_blocking calls on {{ $labels.instance }} wait for a thread
          description: *findings
          runbook: docs/alerts.md#blockingpoolfull

  - name: starvelab-jobs
    rules:
      - alert: JobBacklog
        # Age and not depth: a deep queue that moves is fine. Instances of one store report the same.
        expr: max without (instance) (starvelab_job_queue_age_seconds) > 30
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: The next in the {{ $labels.queue }} queue has waited {{ $value | humanizeDuration }}
          runbook: docs/alerts.md#jobbacklog

      - alert: JobStoreUnreachable
        # An instance that cannot read its store leaves the age out, which would silence JobBacklog.
        expr: starvelab_job_retries_total unless ignoring (queue) starvelab_job_queue_age_seconds
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot read its job store"
          runbook: docs/alerts.md#jobstoreunreachable
