// Reads server-sent events: those of /reports/stream or, with -e SOURCE=job, of a durable job.
// Without an extension, k6 returns a body only once it has ended, so this times the last event.
//
//   k6 run k6/sse.js
//
// Its settings are described in reports.js.

import { ask, optionsFor, REPORT, submit, timed } from "./reports.js";

export { requireLab as setup } from "./lib.js";

export const options = optionsFor("sse");

const SOURCE = (__ENV.SOURCE || "report").trim().toLowerCase();
if (!["report", "job"].includes(SOURCE)) {
  throw new Error(`SOURCE is "${SOURCE}"; expected report or job`);
}

/** @param {number} deadline */
function streamPath(deadline) {
  if (SOURCE === "job") {
    const job = submit("polling", deadline)?.headers.Location;
    return job && `${job}/events`;
  }
  const query = Object.entries(REPORT).map(([name, value]) => `${name}=${value}`);
  return `/reports/stream?${query.join("&")}`;
}

export default timed((deadline) => {
  const path = streamPath(deadline);
  const stream = path ? ask("GET", path, deadline)?.body : undefined;
  const events = stream?.match(/^event: .*/gm) ?? [];
  const steps = events.filter((event) => event === "event: progress").length;
  return steps >= REPORT.steps && events[events.length - 1] === "event: completed";
});
