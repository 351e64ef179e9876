// Holds each request open until its report is done.
//
//   k6 run k6/inline.js
//
// Its settings are described in reports.js.

import { isWholeReport, optionsFor, submit, timed } from "./reports.js";

export { requireLab as setup } from "./lib.js";

export const options = optionsFor("inline");

export default timed((deadline) => isWholeReport(submit("inline", deadline)));
