// Writes the dashboards into a folder: `npm --prefix tools/js run dashboards`.

import { writeFileSync } from "node:fs";
import { argv } from "node:process";
import { incident } from "./incident.js";
import { jobs } from "./jobs.js";

for (const [name, dashboard] of Object.entries({ incident, jobs })) {
  writeFileSync(`${argv[2]}/${name}.json`, `${JSON.stringify(dashboard, null, 2)}\n`);
}
