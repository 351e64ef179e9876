// "CPU 4%, API timing out". The thresholds are those of a healthy service, so a style that
// starves the lab crosses them and k6 exits with 99.
//
//   k6 run k6/incident.js
//   k6 run -e STYLE=async k6/incident.js
//
// Settings: BASE_URL, STYLE (blocking), RATE (100), LATENCY (200ms), TIMEOUT (2s), DURATION (8s),
// and CALM (0s): a time at a twentieth of the rate before and after, to show onset and recovery.

import { commonOptions, commonThresholds, duration } from "./lib.js";
import { DURATION, objectives, RATE, scenarios } from "./orders.js";

export { requireLab as setup } from "./lib.js";
export { health, orders } from "./orders.js";

const style = (__ENV.STYLE || "blocking").trim().toLowerCase();
const CALM = duration("CALM", "0s");
const calm = { style, rate: Math.ceil(RATE / 20), duration: CALM };

export const options = {
  ...commonOptions,
  scenarios: {
    ...scenarios("peak", { style, rate: RATE, duration: DURATION, start: CALM }),
    ...(CALM > 0 && {
      ...scenarios("before", { ...calm, start: 0 }),
      ...scenarios("after", { ...calm, start: CALM + DURATION }),
    }),
  },
  thresholds: { ...commonThresholds, ...objectives() },
};
