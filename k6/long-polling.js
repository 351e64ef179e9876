// Submits durable jobs, and polls each with a request that stays open until the job ends.
//
//   k6 run k6/long-polling.js
//
// Its settings are described in reports.js.

import { optionsFor, poll, timed } from "./reports.js";

export { requireLab as setup } from "./lib.js";

export const options = optionsFor("long-polling");

export default timed((deadline) => poll(deadline, { Prefer: "wait=30" }));
