# docker compose up -d         the lab, PostgreSQL, Prometheus, and Grafana at http://localhost:3000
# docker compose run --rm k6   the load that starves it
#
# docs/grafana.md has the rest.

name: starvelab

x-k6: &k6
  image: grafana/k6:2.3.0
  depends_on: [lab, prometheus]
  volumes: ["./k6:/scripts:ro"]
  working_dir: /scripts
  environment:
    BASE_URL: http://lab:8080
    CONTROL_URL: http://lab:9464
    TOKEN: ${STARVELAB_TOKEN:-}
    STYLE: ${STYLE:-}
    RATE: ${RATE:-}
    LATENCY: ${LATENCY:-}
    TIMEOUT: ${TIMEOUT:-}
    DURATION: ${DURATION:-40s}
    CALM: ${CALM:-20s}
    K6_NO_USAGE_REPORT: "true"
    K6_OUT: experimental-prometheus-rw
    K6_PROMETHEUS_RW_SERVER_URL: http://prometheus:9090/api/v1/write
    K6_PROMETHEUS_RW_PUSH_INTERVAL: 1s
    # Otherwise k6 sends percentiles of the whole run, which hide a recovery and cannot be added up.
    K6_FEATURES: native-histograms

x-nats: &nats
  image: nats:2.15.3-alpine
  profiles: [nats]
  command: [--config, /etc/nats/nats.conf]

x-on-nats: &on-nats
  build: .
  profiles: [nats]
  depends_on: [nats-1, nats-2, nats-3]
  # It exits if it starts before any node listens.
  restart: on-failure:5
  environment:
    STARVELAB_NATS: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
  cap_drop: [ALL]

services:
  lab:
    build: .
    depends_on:
      postgres: {condition: service_healthy}
    command: [serve, --data-dir, /data]
    environment:
      # Set it to nothing for the embedded database. It has a name of its own, so that a URL in your
      # shell does not get the permission below.
      STARVELAB_DATABASE: ${STARVELAB_COMPOSE_DATABASE-postgres://starvelab:starvelab@postgres/starvelab}
      # The other container is not on this one's loopback.
      STARVELAB_ALLOW_REMOTE: "true"
      STARVELAB_LISTEN: 0.0.0.0:8080
      STARVELAB_CONTROL: 0.0.0.0:9464
      STARVELAB_WORKERS: ${STARVELAB_WORKERS:-4}
      STARVELAB_EXECUTOR: ${STARVELAB_EXECUTOR:-tokio}
      # No default, since any website could use a token that everyone knows. If it is unset, the
      # lab makes one and prints it: `docker compose logs lab`.
      STARVELAB_TOKEN:
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9464:9464"]
    volumes: ["lab:/data"]
    cap_drop: [ALL]

  postgres:
    image: postgres:15.14-bookworm
    # The live page's `blocking-pool` has over 1,000 queries waiting at once.
    command: [postgres, -c, max_connections=1500]
    environment: {POSTGRES_USER: starvelab, POSTGRES_PASSWORD: starvelab}
    healthcheck:
      # Over TCP, which the server that sets up the first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=starvelab]
      interval: 2s
      start_period: 1m
    # Not 5432, which a PostgreSQL of your own may have.
    ports: ["127.0.0.1:5433:5432"]
    tmpfs: [/var/lib/postgresql/data]

  prometheus:
    image: prom/prometheus:v3.15.1
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2d
      - --web.enable-remote-write-receiver
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:13.2.3
    depends_on: [prometheus]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/incident.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./dashboards:/etc/grafana/dashboards:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro

  k6:
    <<: *k6
    profiles: [load]
    command: [run, incident.js]

  # The same load from two runners: docker compose --profile distributed up
  k6-first:
    <<: *k6
    profiles: [distributed]
    command: run --execution-segment=0:1/2 --execution-segment-sequence=0,1/2,1 --tag=runner=first incident.js

  k6-second:
    <<: *k6
    profiles: [distributed]
    command: run --execution-segment=1/2:1 --execution-segment-sequence=0,1/2,1 --tag=runner=second incident.js

  # Reports as gRPC streams: docker compose run --rm k6-grpc
  k6-grpc:
    <<: *k6
    profiles: [grpc]
    command: [run, grpc.js]

  # Two instances and two workers on a NATS cluster: docker compose --profile nats up
  api-1:
    <<: *on-nats
    command: [serve, --job-workers, "0"]
    ports: ["127.0.0.1:8081:8080"]

  api-2:
    <<: *on-nats
    command: [serve, --job-workers, "0"]
    ports: ["127.0.0.1:8082:8080"]

  worker:
    <<: *on-nats
    command: [worker]
    scale: 2

  nats-1:
    <<: *nats
    environment: {NODE: nats-1}
    volumes: ["./deploy/nats:/etc/nats:ro", "nats-1:/data"]

  nats-2:
    <<: *nats
    environment: {NODE: nats-2}
    volumes: ["./deploy/nats:/etc/nats:ro", "nats-2:/data"]

  nats-3:
    <<: *nats
    environment: {NODE: nats-3}
    volumes: ["./deploy/nats:/etc/nats:ro", "nats-3:/data"]

  # A lab that runs workflows, and Temporal's page on port 8233: docker compose --profile temporal up
  workflows:
    build: {context: ., args: {FEATURES: temporal}}
    profiles: [temporal]
    depends_on:
      temporal: {condition: service_healthy}
    command: [serve, --data-dir, /data, --temporal, "http://temporal:7233"]
    ports: ["127.0.0.1:8083:8080"]
    volumes: ["workflows:/data"]
    cap_drop: [ALL]

  temporal:
    image: temporalio/temporal:1.7.0
    profiles: [temporal]
    command: server start-dev --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    healthcheck:
      test: [CMD, temporal, workflow, count]
      interval: 2s
      start_period: 1m
    ports: ["127.0.0.1:8233:8233"]
    volumes: ["temporal:/home/temporal"]

volumes:
  lab:
  nats-1:
  nats-2:
  nats-3:
  temporal:
  workflows:
  prometheus:
