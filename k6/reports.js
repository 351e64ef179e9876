// What the scripts for long requests share. Each iteration asks for one report and follows it to
// its end, and fails if it never gets there.
//
// Settings: BASE_URL, RATE (5), DURATION (10s), STEPS (4), STEP (500ms), FAIL_AT, and PATIENCE
// (10s), how much longer than its steps a report may take. The scripts that read the lab's
// webhook sink also take CONTROL_URL, and TOKEN if `serve` printed one.

import { sleep } from "k6";
import exec from "k6/execution";
import { Rate, Trend } from "k6/metrics";
import {
  arrivals,
  CONTROL_URL,
  call,
  commonOptions,
  commonThresholds,
  control,
  count,
  duration,
  now,
  requireLab,
} from "./lib.js";

/** @typedef {import("./lib.js").Response} Response */

const STEPS = count("STEPS", 4);
const STEP = duration("STEP", "500ms");
export const TIMEOUT = STEPS * STEP + duration("PATIENCE", "10s");
export const REPORT = {
  steps: STEPS,
  step: `${STEP}ms`,
  ...(__ENV.FAIL_AT && { fail_at: count("FAIL_AT", 1) }),
};

const jobDuration = new Trend("job_duration", true);
const jobFailed = new Rate("job_failed");

/**
 * @param {string} pattern
 * @returns {import("k6/options").Options}
 */
export function optionsFor(pattern) {
  const load = { rate: count("RATE", 5), duration: duration("DURATION", "10s"), longest: TIMEOUT };
  return {
    ...commonOptions,
    scenarios: { [pattern]: arrivals({ ...load, exec: "default", tags: { load: pattern } }) },
    thresholds: { ...commonThresholds, job_failed: ["rate<0.01"] },
  };
}

/**
 * Makes an iteration that records `job_duration` and `job_failed`.
 * @param {(deadline: number) => Promise<boolean> | boolean | undefined} follow whether it completed
 */
export function timed(follow) {
  return async () => {
    const began = now();
    const completed = await follow(began + TIMEOUT);
    jobDuration.add(now() - began);
    jobFailed.add(!completed);
  };
}

/**
 * Sends a request, and returns its reply if that is a success.
 * @param {string} method
 * @param {string} path
 * @param {number} deadline
 * @param {{body?: string, headers?: Record<string, string>}} [request]
 */
export function ask(method, path, deadline, request) {
  const reply = call(method, path, {
    timeout: Math.max(1, Math.ceil(deadline - now())),
    ...request,
  });
  if (reply?.status === 400) exec.test.abort(`${method} ${path} was refused: ${reply.body}`);
  return reply && reply.status < 300 ? reply : undefined;
}

/**
 * @param {string} pattern
 * @param {number} deadline
 * @param {{callback_url?: string}} [fields]
 */
export function submit(pattern, deadline, fields) {
  const body = JSON.stringify({ ...REPORT, ...fields });
  const headers = { "Content-Type": "application/json" };
  return ask("POST", `/reports/${pattern}`, deadline, { body, headers });
}

/** @param {Response | undefined} reply */
export function isWholeReport(reply) {
  return reply?.body?.trim().split("\n").length === STEPS + 1;
}

/**
 * Submits a durable job, polls its status until it ends, and downloads its result. It goes on
 * polling through a restart of the lab.
 * @param {number} deadline
 * @param {{Prefer?: string}} headers
 */
export function poll(deadline, headers) {
  let reply = submit("polling", deadline);
  const job = reply?.headers.Location;
  while (job && now() < deadline) {
    if (!reply || !headers.Prefer) sleep(Number(reply?.headers["Retry-After"] ?? 1));
    reply = ask("GET", job, deadline, { headers });
    if (reply?.json("finished_at")) {
      const result = reply.json("result_url");
      return typeof result === "string" && isWholeReport(ask("GET", result, deadline));
    }
  }
  return false;
}

/**
 * Submits a report that calls back, and waits for the call. k6 cannot receive requests, so the
 * lab's webhook sink does, and k6 polls that. Those polls are not counted among the calls.
 * @param {string} pattern
 * @param {number} deadline
 */
export function awaitCallback(pattern, deadline) {
  const id = submit(pattern, deadline, { callback_url: "/webhook-sink" })?.json("id");
  if (!id) return false;
  for (sleep((STEPS * STEP) / 1000); now() < deadline; sleep(0.05)) {
    const type = readSink(`?job=${id}`).response?.json("deliveries.0.payload.type");
    if (type) return type === "report.completed";
  }
  return false;
}

/** For `setup`. */
export function requireSink() {
  requireLab();
  const outcome = CONTROL_URL ? readSink("").outcome : "CONTROL_URL is not set";
  if (outcome !== "ok") {
    exec.test.abort(`cannot read the lab's webhook sink (${outcome}): check CONTROL_URL and TOKEN`);
  }
}

/** @param {string} query */
function readSink(query) {
  return control("GET", `/webhook-sink${query}`);
}
