// Submits durable jobs, and waits for their signed webhooks.
//
//   k6 run k6/webhook.js
//
// Its settings are described in reports.js.

import { awaitCallback, optionsFor, timed } from "./reports.js";

export { requireSink as setup } from "./reports.js";

export const options = optionsFor("webhook");

export default timed((deadline) => awaitCallback("webhook", deadline));
