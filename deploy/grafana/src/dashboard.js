// What the dashboards share: variables, time range, links and layout.

import * as schema from "../../../tools/js/grafana-schema.js";
import { DATASOURCE } from "./panels.js";

const GRID_WIDTH = 24;
/** @type {Record<string, number>} */
const HEIGHTS = { stat: 4, table: 5, timeseries: 8 };
const TAG = "starvelab";

/**
 * @param {object} dashboard
 * @param {string} dashboard.title
 * @param {string} dashboard.description
 * @param {string} dashboard.instancesWith only instances with this metric can be chosen
 * @param {(string | schema.Panel[])[]} dashboard.rows each a heading, or panels side by side
 * @returns {schema.Dashboard}
 */
export function dashboard({ title, description, instancesWith, rows }) {
  return {
    uid: `${TAG}-${title.toLowerCase()}`,
    title,
    description,
    tags: [TAG],
    schemaVersion: schema.defaultDashboard.schemaVersion,
    editable: true,
    graphTooltip: schema.DashboardCursorSync.Crosshair,
    time: { from: "now-5m", to: "now" },
    // A Grafana with default settings allows no less.
    refresh: "5s",
    links: [
      {
        type: "dashboards",
        title: TAG,
        tags: [TAG],
        icon: "dashboard",
        tooltip: "",
        asDropdown: false,
        targetBlank: false,
        includeVars: true,
        keepTime: true,
      },
    ],
    templating: {
      list: [
        { type: "datasource", name: "datasource", label: "Data source", query: "prometheus" },
        choice("job", "Job", instancesWith),
        choice("instance", "Instance", `${instancesWith}{job=~"$job"}`),
      ],
    },
    panels: layOut(rows),
  };
}

/**
 * "All" is the values listed and not `.*`, which would take in every process_cpu_seconds_total.
 * @param {string} name
 * @param {string} label
 * @param {string} series
 * @returns {schema.VariableModel}
 */
function choice(name, label, series) {
  return {
    type: "query",
    name,
    label,
    datasource: DATASOURCE,
    query: `label_values(${series}, ${name})`,
    refresh: schema.VariableRefresh.onTimeRangeChanged,
    sort: schema.VariableSort.alphabeticalAsc,
    multi: true,
    includeAll: true,
    current: { text: "All", value: "$__all" },
  };
}

/** @param {(string | schema.Panel[])[]} rows */
function layOut(rows) {
  /** @type {(schema.Panel | schema.RowPanel)[]} */
  const placed = [];
  let y = 0;
  for (const row of rows) {
    if (typeof row === "string") {
      const gridPos = { x: 0, y, w: GRID_WIDTH, h: 1 };
      placed.push({
        id: placed.length + 1,
        type: "row",
        title: row,
        gridPos,
        collapsed: false,
        panels: [],
      });
      y += 1;
      continue;
    }
    const w = GRID_WIDTH / row.length;
    const h = Math.max(...row.map((panel) => HEIGHTS[panel.type]));
    for (const [index, panel] of row.entries()) {
      placed.push({ id: placed.length + 1, ...panel, gridPos: { x: index * w, y, w, h } });
    }
    y += h;
  }
  return placed;
}
