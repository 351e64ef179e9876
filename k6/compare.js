// The load of the incident on one style after another, with a row of thresholds for each.
//
//   k6 run k6/compare.js
//   k6 run -e STYLES=blocking,sync,deadlock,async k6/compare.js
//
// Settings: STYLES, CONTROL_URL, TOKEN, and those of incident.js except STYLE and CALM. Between
// styles the lab is reset through CONTROL_URL. Without that, a style that starves must come last.

import exec from "k6/execution";
import { BASE_URL, CONTROL_URL, commonOptions, commonThresholds, control, send } from "./lib.js";
import { DURATION, objectives, RATE, scenarios, TIMEOUT } from "./orders.js";

export { requireLab as setup } from "./lib.js";
export { health, orders } from "./orders.js";

const DEFAULT_STYLES = "async,spawn-blocking,block-in-place,dedicated-thread,limited,blocking";
const STYLES = new Set((__ENV.STYLES || DEFAULT_STYLES).toLowerCase().match(/[^\s,]+/g));
const SETTLE = 2000;
const TURN = DURATION + TIMEOUT + SETTLE;

export const options = { ...commonOptions, scenarios: {}, thresholds: { ...commonThresholds } };

[...STYLES].forEach((style, turn) => {
  const start = turn * TURN;
  const phase = { style, rate: RATE, duration: DURATION, start };
  Object.assign(options.thresholds, objectives(style));
  Object.assign(options.scenarios, scenarios(style, phase));
  if (turn === 0) return;
  // One shared iteration, so that of several runners only one resets the lab.
  const once = { executor: "shared-iterations", exec: "settle", startTime: `${start - SETTLE}ms` };
  Object.assign(options.scenarios, { [`${style}-settle`]: once });
});

/** Makes sure that the next style is not blamed for the backlog of the previous one. */
export function settle() {
  if (CONTROL_URL) control("POST", "/reset");
  if (send("GET", `${BASE_URL}/healthz`, undefined, { timeout: SETTLE }).outcome !== "ok") {
    exec.test.abort(
      "the lab is still starved by the previous style: set CONTROL_URL and TOKEN so that it can be " +
        "reset, or put that style last in STYLES",
    );
  }
}
