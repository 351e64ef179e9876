/** A card for each variant. Their charts share axes, so that shapes can be compared by eye. */

import { Chart } from "#shared/chart.js";
import { fill, h } from "#shared/dom.js";
import { number, tile, withUnit } from "#shared/figures.js";
import * as panels from "#shared/panels.js";

/** @import { Card, Report, VariantResult } from "#report/types" */

const MOST_COLUMNS = 5;

/**
 * @param {HTMLElement} section
 * @param {Report} report
 */
export function showVariants(section, { result: { variants }, cards: outcomes, findings }) {
  const rows = Math.ceil(variants.length / MOST_COLUMNS);
  section.style.setProperty("--columns", String(Math.ceil(variants.length / rows)));
  const cards = variants.map((variant, index) =>
    card(variant, outcomes[index], findings[index][0]?.kind),
  );
  fill(section, cards);

  const end = Math.max(...variants.map(lastMoment));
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
 * A reading is dated at the end of the time that it covers, which may be after the run's end.
 * @param {VariantResult} variant
 */
function lastMoment({ duration_s, timeline, loads }) {
  const timelines = [timeline, ...loads.map((load) => load.timeline)];
  return Math.max(duration_s, ...timelines.map((readings) => readings.at(-1)?.at_s ?? 0));
}

/**
 * @param {VariantResult} variant
 * @param {Card} card
 * @param {string} [found] the kind of its first finding
 */
function card(variant, { tone, outcome, note, missed, stalled_percent }, found) {
  const pills = [
    variant.fix && h("span.pill", "fix"),
    missed.length > 0 ? h("span.pill.bad", "expectation failed") : h(`span.pill.${tone}`, outcome),
    (missed.length > 0 || found !== outcome) && found && h("span.pill.bad", found),
  ];
  const header = h(
    "header",
    h("h2", variant.name),
    h("div.pills", pills),
    missed.map((text) => h("p.missed", text)),
    note && h("p.muted", note),
  );
  const figures = h("dl.tiles", tiles(variant, stalled_percent, tone === "bad"));
  return h(`article.card.variant.${tone}`, header, figures, h("div.charts"));
}

/**
 * @param {VariantResult} variant
 * @param {Card["stalled_percent"]} stalled
 * @param {boolean} endedBadly only then are its failures alarming
 */
function tiles({ loads, cpu_percent }, stalled, endedBadly) {
  /** @type {(label: string, percent: Card["stalled_percent"]) => HTMLElement} */
  const trouble = (label, percent) =>
    tile(label, withUnit(percent, "%"), endedBadly && Boolean(percent));
  const all = loads.map((load) => trouble(`${load.name} failed`, load.failed_percent));
  if (stalled !== null) all.unshift(trouble("bystander stalled", stalled));
  for (const { jobs } of loads) {
    if (jobs) all.push(tile("jobs lost", `${jobs.lost} of ${jobs.accepted}`, jobs.lost > 0));
  }
  if (all.length === 1) all.push(tile("median served", withUnit(loads[0].served_p50_ms, " ms")));
  if (cpu_percent !== null) all.push(tile("CPU", withUnit(cpu_percent, "%")));
  return all;
}
