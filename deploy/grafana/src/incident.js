// The Incident dashboard, from top to bottom.

import * as clients from "./clients.js";
import { dashboard } from "./dashboard.js";
import { graph, stat, table } from "./panels.js";
import { chosen, failedShare, percentile, perSecond, sum } from "./promql.js";

const LAB_ONLY = "Only in the lab";
const NO_REQUESTS = "No requests through the probe's layer";
const DOTNET_ONLY = "Only with --executor dotnet";

const cpu = perSecond(chosen("process_cpu_seconds_total"));
const workers = sum(chosen("starvelab_workers"));
const blocked = sum(chosen("starvelab_workers_blocked"));
const acceptQueue = sum(chosen("starvelab_accept_queue_length"));
const queries = "starvelab_backend_query_duration_seconds";
const database = `${perSecond(chosen(`${queries}_sum`))} / ${perSecond(chosen(`${queries}_count`))}`;

const now = [
  stat({
    title: "Calls failing",
    description: "The share of k6's calls that fail right now.",
    unit: "percentunit",
    empty: clients.NO_LOAD,
    query: failedShare(),
    redFrom: 0.01,
  }),
  stat({
    title: "Client latency, p99",
    description: "What k6's slowest calls take right now, timeouts included.",
    unit: "s",
    empty: clients.NO_LOAD,
    query: percentile(99, "k6_call_duration_seconds"),
    redFrom: 1,
  }),
  stat({
    title: "CPU",
    description: "100% is one core. Averaged over the instances.",
    unit: "percentunit",
    query: `avg(rate(${chosen("process_cpu_seconds_total")}[$__rate_interval]))`,
    redFrom: 0.8,
  }),
  stat({
    title: "Database latency",
    description: "The mean time of a query, measured by the database itself.",
    unit: "s",
    query: database,
    redFrom: 1,
  }),
  stat({
    title: "Workers blocked",
    description: "The share of workers that are blocked inside a task.",
    unit: "percentunit",
    query: `${blocked} / ${workers}`,
    redFrom: 0.5,
  }),
  stat({
    title: "Connections not accepted",
    description:
      "Connections that wait in the kernel's accept queue. The server's request metrics do not count them.",
    unit: "short",
    query: acceptQueue,
    redFrom: 10,
  }),
];

const resources = [
  graph({
    title: "CPU",
    description:
      "100% is one core. A blocked thread uses none, so autoscaling on CPU does not react.",
    unit: "percentunit",
    atLeast: 1,
    lines: { CPU: cpu },
  }),
  graph({
    title: "Memory",
    description: "Resident memory. Connections that wait in the kernel take none of it.",
    unit: "bytes",
    atLeast: 256 * 2 ** 20,
    lines: { resident: sum(chosen("process_resident_memory_bytes")) },
  }),
  graph({
    title: "Database latency",
    description:
      "Query times, measured by the database itself: PostgreSQL, or the lab's embedded one. Starved workers do not slow it.",
    unit: "s",
    empty: LAB_ONLY,
    atLeast: 2,
    lines: { mean: database, p99: percentile(99, chosen(`${queries}_bucket`), "le") },
  }),
  graph({
    title: "Database connections",
    description:
      "The lab's connections, as PostgreSQL's pg_stat_activity shows them, and the queries that wait for one. A starved server leaves the database with little to do.",
    unit: "short",
    empty: "Only with --database",
    atLeast: 10,
    lines: {
      "{{state}}": sum(chosen("starvelab_database_connections"), "state"),
      "queries waiting": sum(chosen("starvelab_database_pool_waiting")),
    },
    colors: { active: "blue", idle: "text", "queries waiting": "red" },
  }),
];

const server = [
  graph({
    title: "Server-side latency, p99",
    description:
      "The clock starts when a worker picks the request up, so this can look fine while clients time out.",
    unit: "s",
    empty: NO_REQUESTS,
    atLeast: 2,
    lines: {
      "{{route}}": `${percentile(99, chosen("starvelab_http_request_duration_seconds_bucket"), "le, route")} > 0`,
    },
  }),
  graph({
    title: "Responses",
    description:
      "Starvation itself causes no server errors. A reply that its client no longer waits for still counts as ok.",
    unit: "reqps",
    empty: NO_REQUESTS,
    stacked: true,
    lines: { "{{outcome}}": perSecond(chosen("starvelab_http_requests_total"), "outcome") },
    colors: { ok: "green", cancelled: "yellow", client_error: "blue", server_error: "red" },
  }),
  graph({
    title: "Tokio's own busy time",
    description:
      "As a share of the workers. A worker reports only between polls, so a blocked worker looks idle, and its time shows as a spike when the block ends.",
    unit: "percentunit",
    atLeast: 1,
    lines: {
      busy: `${perSecond(chosen("tokio_busy_seconds_total"))} / ${sum(chosen("tokio_workers"))}`,
    },
  }),
];

const diagnosis = table({
  title: "Diagnosis",
  description:
    "What the probe found in this time range, with the route and the source line. Its /diagnosis has the stack and advice, and lists what it cannot see. An empty table does not prove that the service is healthy.",
  unit: "s",
  empty: "No findings",
  query: sum(
    `max_over_time(${chosen("starvelab_finding_time_lost_seconds")}[$__range])`,
    "kind, route, location",
  ),
  labels: { kind: "Finding", route: "Route", location: "Source line" },
  value: "Time lost",
});

const starvation = [
  graph({
    title: "Workers",
    description:
      "Read from the threads' states, from outside the runtime. When the red line meets the total, no worker is left to answer requests.",
    unit: "short",
    lines: { total: workers, running: sum(chosen("starvelab_workers_running")), blocked },
    colors: { total: "text", running: "green", blocked: "red" },
  }),
  graph({
    title: "Accept queue",
    description: "Connections that the kernel has established and no worker has accepted.",
    unit: "short",
    empty: "Only on Linux",
    atLeast: 10,
    lines: { waiting: acceptQueue },
    colors: { waiting: "red" },
  }),
  graph({
    title: "Requests in flight",
    description:
      "Requests inside their handler. If a route stays at exactly the number of workers, it may be blocking all of them.",
    unit: "short",
    empty: NO_REQUESTS,
    stacked: true,
    atLeast: 10,
    lines: { "{{route}}": sum(chosen("starvelab_http_requests_in_flight"), "route") },
  }),
  graph({
    title: "Alerts firing",
    description: "From deploy/prometheus/alerts.yml. The runbook is docs/alerts.md.",
    unit: "short",
    empty: "None",
    stacked: true,
    lines: { "{{alertname}}": sum('ALERTS{alertstate="firing", job=~"$job"}', "alertname") },
    colors: { WorkersStarved: "red" },
  }),
];

const blockingPool = [
  graph({
    title: "Wait for the blocking pool",
    description:
      "How long a spawn_blocking call waits for a thread, on the worst instance. File I/O and DNS wait in the same queue.",
    unit: "s",
    atLeast: 0.1,
    lines: { wait: `max(${chosen("starvelab_blocking_pool_wait_seconds")})` },
  }),
  graph({
    title: "Offloaded calls",
    description:
      "The lab's spawn_blocking or Task.Run calls. If some are waiting, the pool that runs them is full.",
    unit: "short",
    empty: LAB_ONLY,
    stacked: true,
    atLeast: 10,
    lines: {
      running: sum(chosen("starvelab_offloads_running")),
      waiting: sum(chosen("starvelab_offloads_waiting")),
    },
    colors: { running: "green", waiting: "red" },
  }),
  graph({
    title: "Threads",
    description:
      "All threads of the process. Offloading a blocking call takes a thread for each call; awaiting takes none.",
    unit: "short",
    lines: { threads: sum(chosen("process_threads")) },
  }),
];

const dotnetPool = [
  graph({
    title: "Pool threads",
    description:
      "The goal is how many threads the pool lets run work at once. During starvation it rises in steps, and each new thread blocks too.",
    unit: "short",
    empty: DOTNET_ONLY,
    lines: {
      threads: sum(chosen("starvelab_pool_threads")),
      goal: sum(chosen("starvelab_pool_thread_goal")),
      "in .Result": sum(chosen("starvelab_pool_threads_blocked")),
    },
    colors: { threads: "blue", goal: "text", "in .Result": "red" },
  }),
  graph({
    title: "Pool queue",
    description: "Work items that wait for a thread. They stay queued when their client leaves.",
    unit: "short",
    empty: DOTNET_ONLY,
    atLeast: 10,
    lines: { waiting: sum(chosen("starvelab_pool_queue_length")) },
    colors: { waiting: "red" },
  }),
  graph({
    title: "Threads injected, by reason",
    description:
      "Why the pool added threads. Cooperative blocking: a thread blocked in .Result. Starvation: no work item finished, which adds about one thread a second. Hill climbing: the pool is trying for more throughput.",
    unit: "ops",
    empty: DOTNET_ONLY,
    stacked: true,
    lines: { "{{reason}}": perSecond(chosen("starvelab_pool_injections_total"), "reason") },
    colors: { "cooperative-blocking": "blue", starvation: "red", "hill-climbing": "green" },
  }),
];

export const incident = dashboard({
  title: "Incident",
  description: "CPU 4%, API timing out: for starvelab, and for any service that uses its probe.",
  instancesWith: "starvelab_workers",
  rows: [
    now,
    "1. What clients see",
    [clients.callLatency, clients.callsFailing, clients.callsByOutcome, clients.callsByRunner],
    "2. What the usual dashboard shows",
    resources,
    server,
    "3. What is really happening",
    [diagnosis],
    starvation,
    blockingPool,
    "The .NET-style pool",
    dotnetPool,
  ],
});
