//! The compose stack, as far as it can be checked without a Docker engine or Grafana: the real lab,
//! k6 and Prometheus, each started as `docker-compose.yml` says.

mod compose;
mod dashboard;
mod files;
mod live;
mod prometheus;
