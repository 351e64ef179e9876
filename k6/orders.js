// The load of the incident: orders, and beside them a health check that does no work.

import exec from "k6/execution";
import { arrivals, call, count, duration } from "./lib.js";

export const RATE = count("RATE", 100);
export const DURATION = duration("DURATION", "8s");
export const TIMEOUT = duration("TIMEOUT", "2s");
const LATENCY = duration("LATENCY", "200ms");
const HEALTH_RATE = 10;

/**
 * Both loads as scenarios, named `NAME-orders` and `NAME-health`.
 * @param {string} name
 * @param {{style: string, rate: number, duration: number, start: number}} phase
 */
export function scenarios(name, { style, rate, duration, start }) {
  const shared = {
    duration,
    start,
    longest: TIMEOUT,
    tags: { style },
    env: { ORDER_STYLE: style },
  };
  return {
    [`${name}-orders`]: arrivals({ ...shared, exec: "orders", rate }),
    [`${name}-health`]: arrivals({ ...shared, exec: "health", rate: HEALTH_RATE }),
  };
}

/**
 * What a healthy service delivers. Shares and medians hold for one runner as for the whole run.
 * @param {string} [style] judge only this style's calls
 */
export function objectives(style) {
  const only = style ? `style:${style},` : "";
  return {
    [`call_failed{${only}load:orders}`]: ["rate<0.01"],
    [`call_failed{${only}load:health}`]: ["rate<0.01"],
    [`call_duration{${only}load:orders}`]: [`med<${Math.max(LATENCY * 1.25, LATENCY + 50)}`],
    [`call_duration{${only}load:health}`]: ["med<50"],
  };
}

export function orders() {
  const path = `/orders/${encodeURIComponent(__ENV.ORDER_STYLE)}/42?latency=${LATENCY}ms`;
  const response = call("GET", path, { timeout: TIMEOUT });
  if (response && response.status >= 400 && response.status < 500) {
    exec.test.abort(`GET ${path} was refused: ${response.body}`);
  }
}

export function health() {
  call("GET", "/healthz", { timeout: TIMEOUT });
}
