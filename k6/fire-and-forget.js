// Every call gets 202. Only `job_failed` shows a report that failed, or that a restart lost.
//
//   k6 run k6/fire-and-forget.js
//
// Its settings are described in reports.js.

import { awaitCallback, optionsFor, timed } from "./reports.js";

export { requireSink as setup } from "./reports.js";

export const options = optionsFor("fire-and-forget");

export default timed((deadline) => awaitCallback("fire-and-forget", deadline));
