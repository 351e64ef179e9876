/** A card for each variant. Their charts share axes, so that shapes can be compared by eye. */

import { Chart } from "#shared/chart.js";
import { fill, h } from "#shared/dom.js";
import { number, tile, withUnit } from "#shared/figures.js";
import * as panels from "#shared/panels.js";

/**
 * @import { Report, VariantResult } from "#report/types"
 * @import { FindingView } from "#shared/types"
 */

const MOST_COLUMNS = 5;

/**
 * @param {HTMLElement} section
 * @param {Report} report
 */
export function showVariants(section, { result: { variants }, findings }) {
  const rows = Math.ceil(variants.length / MOST_COLUMNS);
  section.style.setProperty("--columns", String(Math.ceil(variants.length / rows)));
  const cards = variants.map((variant, index) => card(variant, findings[index]));
  fill(section, cards);

  const end = Math.max(...variants.map((variant) => variant.duration_s));
  for (const panel of panelsOf(variants)) {
    const { isEmpty, top, lines } = panels.plot(panel, variants);
    if (isEmpty) continue;
    variants.forEach((variant, index) => {
      const chart = new Chart(panel, (seconds) => `${number(seconds)} s`);
      cards[index].lastElementChild?.append(chart.element);
      chart.draw({ lines: lines[index], span: [0, end], top, marks: variant.events });
    });
  }
}

/**
 * Workers and queues are left out when nothing happened to them.
 * @param {VariantResult[]} variants
 */
function panelsOf(variants) {
  const metrics = variants.flatMap((variant) => Object.entries(variant.metrics));
  const own = new Set(metrics.filter(([, metric]) => !metric.standard).map(([name]) => name));
  const { latency, goodput, cpu, workers, queues, poolThreads, injections } = panels;
  const anyBlocked = metrics.some(([name, { peak }]) => name === "workers_blocked" && peak > 0);
  const anyQueue = panels.plot(queues, variants).top > queues.leastTop;
  return [
    latency,
    goodput,
    cpu,
    ...(anyBlocked ? [workers] : []),
    ...(anyQueue ? [queues] : []),
    poolThreads,
    injections,
    ...[...own].map(panels.ownMetric),
  ];
}

/**
 * @param {VariantResult} variant
 * @param {FindingView[]} findings
 */
function card(variant, findings) {
  const { name, loads, cpu_percent } = variant;
  const hasFailures = loads.some((load) => load.failed_percent);
  const [finding] = findings;
  const tiles = loads.map((load) =>
    tile(`${load.name} failed`, withUnit(load.failed_percent, "%"), Boolean(load.failed_percent)),
  );
  for (const { jobs } of loads) {
    if (jobs) tiles.push(tile("jobs lost", `${jobs.lost} of ${jobs.accepted}`, jobs.lost > 0));
  }
  if (tiles.length === 1)
    tiles.push(tile("median served", withUnit(loads[0].served_p50_ms, " ms")));
  if (cpu_percent !== null) tiles.push(tile("CPU", withUnit(cpu_percent, "%")));
  return h(
    hasFailures || finding ? "article.card.variant.ill" : "article.card.variant",
    h("header", h("h2", name), finding && h("span.pill.bad", finding.kind)),
    h("dl.tiles", tiles),
    h("div.charts"),
  );
}
