// Submits durable jobs, and polls each as often as Retry-After says.
//
//   k6 run k6/polling.js
//
// Its settings are described in reports.js.

import { optionsFor, poll, timed } from "./reports.js";

export { requireLab as setup } from "./lib.js";

export const options = optionsFor("polling");

export default timed((deadline) => poll(deadline, {}));
