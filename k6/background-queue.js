// Queues reports in memory. With -e RATE=30 the queue fills, and the lab answers 503.
//
//   k6 run k6/background-queue.js
//
// Its settings are described in reports.js.

import { awaitCallback, optionsFor, timed } from "./reports.js";

export { requireSink as setup } from "./reports.js";

export const options = optionsFor("background-queue");

export default timed((deadline) => awaitCallback("background-queue", deadline));
