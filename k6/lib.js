// What the scripts share: settings, arrival-rate scenarios, and the timing of a whole call.

import exec from "k6/execution";
import http from "k6/http";
import { Counter, Rate, Trend } from "k6/metrics";

/** @typedef {Record<string, string>} Tags */
/** @typedef {import("k6/http").RefinedResponse<"text">} Response */

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export const BASE_URL = origin("BASE_URL") ?? "http://127.0.0.1:8080";

/** Unknown when only BASE_URL is given: the default would belong to another lab. */
export const CONTROL_URL =
  origin("CONTROL_URL") ?? (__ENV.BASE_URL ? undefined : "http://127.0.0.1:9464");

/** @type {import("k6/options").Options} */
export const commonOptions = {
  // Runners that wrote the same series would overwrite each other's counts.
  tags: { runner: __ENV.RUNNER || Math.random().toString(36).slice(2, 10) },
  // Without `url` and `name`, which would make a series of every job id.
  systemTags: ["scenario", "method", "status", "check"],
  summaryTrendStats: ["min", "med", "p(95)", "p(99)", "max"],
};

/** A dropped iteration is load that k6 itself could not send, which makes the run invalid. */
export const commonThresholds = { dropped_iterations: ["count==0"] };

// k6's own http_req_duration leaves out connecting, so it reads 0 for a call that timed out there.
const callDuration = new Trend("call_duration", true);
const callFailed = new Rate("call_failed");
const calls = new Counter("calls");

/** @param {string} name */
function origin(name) {
  const text = __ENV[name]?.trim();
  if (!text) return undefined;
  if (!/^https?:\/\/[^/]/i.test(text)) throw invalid(name, "a URL such as http://127.0.0.1:8080");
  return text.replace(/\/+$/, "");
}

/**
 * @param {string} name
 * @param {string} allowed
 */
function invalid(name, allowed) {
  return new Error(`${name} is "${__ENV[name]}"; expected ${allowed}`);
}

/**
 * A whole number above zero, from the environment.
 * @param {string} name
 * @param {number} fallback
 */
export function count(name, fallback) {
  const value = Number(__ENV[name] || fallback);
  if (!Number.isInteger(value) || value < 1) throw invalid(name, "a whole number above zero");
  return value;
}

/**
 * A duration from the environment, in whole milliseconds.
 * @param {string} name
 * @param {string} fallback
 */
export function duration(name, fallback) {
  const text = (__ENV[name] || fallback).trim().toLowerCase();
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(ms|s|m|h)$/.exec(text === "0" ? "0s" : text) ?? [];
  if (!unit) throw invalid(name, "a number and a unit, such as 200ms, 8s or 2m");
  return Math.round(Number(amount) * MILLISECONDS[/** @type {keyof typeof MILLISECONDS} */ (unit)]);
}

/**
 * A scenario whose arrivals keep coming whether or not replies do. k6 divides its rate between
 * execution segments. Times are in milliseconds.
 * @param {object} load
 * @param {string} load.exec the exported function to run
 * @param {number} load.rate arrivals a second
 * @param {number} load.duration
 * @param {number} load.longest the longest that one iteration can take
 * @param {number} [load.start]
 * @param {Tags} [load.tags] `load` names the line on the dashboard, and defaults to `exec`
 * @param {Tags} [load.env]
 * @returns {import("k6/options").Scenario}
 */
export function arrivals({ exec, rate, duration, longest, start = 0, tags = {}, env = {} }) {
  const mostAtOnce = (rate * Math.min(longest, duration)) / 1000;
  return {
    executor: "constant-arrival-rate",
    exec,
    rate,
    duration: `${duration}ms`,
    startTime: `${start}ms`,
    gracefulStop: `${longest + 1000}ms`,
    preAllocatedVUs: Math.ceil(mostAtOnce * 1.5) + 10,
    tags: { load: exec, ...tags },
    env,
  };
}

/**
 * Sends one request, and records it in `call_duration`, `call_failed` and `calls`.
 * @param {string} method
 * @param {string} path
 * @param {{timeout: number, body?: string, headers?: Tags, tags?: Tags}} request
 * @returns {Response | undefined} nothing if no reply came
 */
export function call(method, path, { timeout, body, headers, tags }) {
  const began = now();
  const { response, outcome } = send(method, BASE_URL + path, body, { timeout, headers, tags });
  callDuration.add(now() - began, tags);
  callFailed.add(outcome !== "ok", tags);
  calls.add(1, { ...tags, outcome });
  return response;
}

/** Milliseconds since the run began, with fractions. */
export function now() {
  return exec.instance.currentTestRunDuration;
}

/**
 * Sends one request without recording it as a call.
 * @param {string} method
 * @param {string} url
 * @param {string | undefined} body
 * @param {import("k6/http").Params} params
 * @returns {{response?: Response, outcome: string}}
 */
export function send(method, url, body, params) {
  try {
    // Unless it may throw, k6 logs a warning for each of hundreds of timeouts.
    const throwing = { headers: {}, ...params, throw: true };
    const response = /** @type {Response} */ (http.request(method, url, body, throwing));
    return { response, outcome: response.status < 400 ? "ok" : `HTTP ${response.status}` };
  } catch (error) {
    return { outcome: /timeout/.test(String(error)) ? "timeout" : "no connection" };
  }
}

/**
 * Asks the lab's control port, with TOKEN. This is not recorded as a call.
 * @param {string} method
 * @param {string} path
 */
export function control(method, path) {
  const headers = { Authorization: `Bearer ${__ENV.TOKEN ?? ""}` };
  return send(method, CONTROL_URL + path, undefined, { headers, timeout: 2000 });
}

/** For `setup`. A lab that is slow to answer passes: another runner may be starving it already. */
export function requireLab() {
  const { outcome } = send("GET", `${BASE_URL}/healthz`, undefined, { timeout: 1000 });
  if (outcome === "no connection") {
    exec.test.abort(`nothing answers at ${BASE_URL}: start \`starvelab serve\`, or set BASE_URL`);
  }
}
