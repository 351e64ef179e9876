/** The page of `diagnose`. With --out it holds one report, and with --serve it follows events. */

import "#shared/paper.js";
import { showReport } from "#diagnose/report.js";
import { byId } from "#shared/dom.js";
import { follow } from "#shared/feed.js";
import { Lanes } from "#shared/lanes.js";

/** @import { Events, Report } from "#diagnose/types" */

/** @type {Report | null} */
const saved = JSON.parse(byId("data").textContent);
if (saved) showReport(saved);
else goLive();

function goLive() {
  const lanes = new Lanes(byId("lanes"));
  byId("connection").hidden = false;
  /** @type {import("#shared/feed.js").Handlers<Events>} */
  const handlers = {
    report: showReport,
    workers({ at_s, pools }) {
      // Where no worker can be seen, "0 blocked" would be a guess.
      byId("lanes").hidden = Object.keys(pools).length === 0;
      lanes.addPools(Object.keys(pools));
      lanes.add(at_s, pools);
      lanes.showCounts(pools);
    },
  };
  follow(handlers);
}
