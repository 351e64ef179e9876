// The Jobs dashboard, from top to bottom.

import * as clients from "./clients.js";
import { dashboard } from "./dashboard.js";
import { graph, stat } from "./panels.js";
import { chosen, percentile, perSecond, sum } from "./promql.js";

const running = chosen("starvelab_jobs_running");
const age = chosen("starvelab_job_queue_age_seconds");
const finished = "starvelab_jobs_finished_total";

// Every instance reports the whole of a shared store, but has a background queue of its own.
const stored = `max by (queue) (${chosen("starvelab_job_queue_depth", 'queue!="background"')})`;
const inMemory = sum(chosen("starvelab_job_queue_depth", 'queue="background"'), "queue");
const depth = `${stored} or ${inMemory}`;

const now = [
  stat({
    title: "Running",
    description: "Reports being rendered, by any pattern.",
    unit: "short",
    query: sum(running),
  }),
  stat({
    title: "Waiting",
    description: "Jobs and webhooks in all the queues.",
    unit: "short",
    // A store that cannot be read must not show as an empty one.
    query: `${sum(stored)} + (${sum(inMemory)} or vector(0))`,
  }),
  stat({
    title: "Longest wait",
    description:
      "How long the oldest durable job or webhook that is ready to run has waited. The JobBacklog alert fires when it stays red.",
    unit: "s",
    query: `max(${age})`,
    redFrom: 30,
  }),
  stat({
    title: "Failing",
    description:
      "Of the reports that are ending now, the share that failed and will not be retried.",
    unit: "percentunit",
    query: `${perSecond(chosen(finished, 'status="failed"'))} / ${perSecond(chosen(finished))}`,
    redFrom: 0.01,
  }),
];

const timeToResult = graph({
  title: "Time to the result",
  description:
    "From asking for a report to having it. Answering 202 shortens each call (see Latency), but not this time.",
  unit: "s",
  empty: clients.NO_LOAD,
  lines: {
    "{{load}} p50": percentile(50, "k6_job_duration_seconds", "load"),
    "{{load}} p99": percentile(99, "k6_job_duration_seconds", "load"),
  },
});

const work = [
  graph({
    title: "Accepted",
    description: "Reports accepted per second, by pattern.",
    unit: "ops",
    stacked: true,
    lines: { "{{pattern}}": perSecond(chosen("starvelab_jobs_accepted_total"), "pattern") },
  }),
  graph({
    title: "Running",
    description:
      "Reports being rendered. On average, this is the rate of accepted reports times the time that one takes.",
    unit: "short",
    stacked: true,
    lines: { "{{pattern}}": sum(running, "pattern") },
  }),
  graph({
    title: "Steps rendered",
    description: "Work done, including that of reports which are never delivered.",
    unit: "ops",
    stacked: true,
    lines: { "{{pattern}}": perSecond(chosen("starvelab_job_steps_total"), "pattern") },
  }),
  graph({
    title: "Finished",
    description:
      "Reports that ended, per second. Those lost in a crash were accepted and never show here.",
    unit: "ops",
    stacked: true,
    lines: { "{{status}}": perSecond(chosen(finished), "status") },
    colors: { completed: "green", failed: "red", cancelled: "yellow" },
  }),
];

const queues = [
  graph({
    title: "Queue depth",
    description:
      "Jobs that wait for a worker. A store counts once however many instances share it, so choose the instances of one store.",
    unit: "short",
    atLeast: 10,
    lines: { "{{queue}}": depth },
  }),
  graph({
    title: "Queue age",
    description:
      "How long the oldest durable job or webhook that is ready to run has waited. A gap means that the store cannot be read.",
    unit: "s",
    atLeast: 1,
    lines: { "{{queue}}": `max by (queue) (${age})` },
  }),
  graph({
    title: "Retries",
    description: "Failed attempts that were queued again.",
    unit: "ops",
    atLeast: 1,
    lines: { retries: perSecond(chosen("starvelab_job_retries_total")) },
    colors: { retries: "orange" },
  }),
];

const delivery = [
  graph({
    title: "Webhook deliveries",
    description: "Attempts by outcome. An abandoned webhook has used up its retries.",
    unit: "ops",
    stacked: true,
    lines: { "{{outcome}}": perSecond(chosen("starvelab_webhook_deliveries_total"), "outcome") },
    colors: { delivered: "green", retried: "orange", abandoned: "red" },
  }),
  graph({
    title: "Streams open",
    description: "Event streams that clients hold open. Each costs a connection, and no thread.",
    unit: "short",
    atLeast: 10,
    lines: { streams: sum(chosen("starvelab_streams_open")) },
  }),
];

export const jobs = dashboard({
  title: "Jobs",
  description: "Long requests in starvelab: each pattern, its queue and its delivery.",
  instancesWith: "starvelab_jobs_running",
  rows: [
    now,
    "What clients see",
    [timeToResult, clients.callLatency, clients.callsByOutcome],
    "Work",
    work,
    "Queues",
    queues,
    "Delivery",
    delivery,
  ],
});
