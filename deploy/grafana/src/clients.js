// Panels of what k6 measured.

import { graph } from "./panels.js";
import { failedShare, percentile, perSecond } from "./promql.js";

export const NO_LOAD = "No k6 run";

export const callLatency = graph({
  title: "Latency",
  description:
    "The time of a whole call, including connecting, over the last few seconds. A call that timed out counts as the length of its timeout. Needs k6's native histograms.",
  unit: "s",
  empty: NO_LOAD,
  lines: {
    "{{load}} p50": percentile(50, "k6_call_duration_seconds", "load"),
    "{{load}} p99": percentile(99, "k6_call_duration_seconds", "load"),
  },
});

export const callsFailing = graph({
  title: "Calls failing",
  description:
    "Timeouts, lost connections and error statuses, as a share of each load. The health check does no work, so its failures point at the whole server and not at one route.",
  unit: "percentunit",
  empty: NO_LOAD,
  atLeast: 1,
  lines: { "{{load}}": failedShare("load") },
});

export const callsByOutcome = graph({
  title: "Calls by outcome",
  description:
    "Calls that ended, per second. On a blocking route, successful calls cannot exceed the number of workers divided by the time of one call.",
  unit: "reqps",
  empty: NO_LOAD,
  stacked: true,
  lines: { "{{outcome}}": perSecond("k6_calls_total", "outcome") },
  colors: { ok: "green", timeout: "red", "no connection": "purple", "HTTP 503": "orange" },
});

export const callsByRunner = graph({
  title: "Calls by runner",
  description:
    "Each k6 process's part of the load. The bands of a distributed run add up to the rate of the script.",
  unit: "reqps",
  empty: NO_LOAD,
  stacked: true,
  // k6-operator replaces the scripts' tags with its own.
  lines: { "{{runner}}{{instance_id}}": perSecond("k6_calls_total", "runner, instance_id") },
});
