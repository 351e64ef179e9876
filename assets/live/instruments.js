/** The big figures and the charts. */

import { Chart } from "#shared/chart.js";
import { byId, fill } from "#shared/dom.js";
import { sum, tile, withUnit } from "#shared/figures.js";
import * as panels from "#shared/panels.js";

/**
 * @import { History } from "#live/history.js"
 * @import { Figure } from "#shared/types"
 */

const ALWAYS_SHOWN = [panels.latency, panels.goodput, panels.cpu, panels.queues];

export class Instruments {
  /** @type {Map<string, Chart>} */
  #charts = new Map();
  /** @type {Set<string>} */
  #ownMetrics = new Set();
  #past;

  /** @param {History} past */
  constructor(past) {
    this.#past = past;
  }

  clear() {
    this.#ownMetrics.clear();
  }

  /** @param {string[]} ownMetrics those of the scenario that is playing */
  draw(ownMetrics = []) {
    fill(byId("tiles"), tiles(this.#past));
    for (const name of ownMetrics) this.#ownMetrics.add(name);
    const own = [...this.#ownMetrics].map(panels.ownMetric);
    /** @type {[number, Figure][]} */
    const gaps = this.#past.breaks.map((at_s) => [at_s, null]);
    const shown = new Set();
    for (const panel of [...ALWAYS_SHOWN, panels.poolThreads, panels.injections, ...own]) {
      const { isEmpty, top, lines } = panels.plot(panel, [this.#past]);
      if (isEmpty && !ALWAYS_SHOWN.includes(panel)) continue;
      shown.add(panel.title);
      const ago = (/** @type {number} */ at_s) => at_s - this.#past.now;
      this.#chart(panel).draw({
        lines: lines[0].map((line) => ({
          ...line,
          points: [...line.points, ...gaps]
            .sort(([a], [b]) => a - b)
            .map(([at_s, figure]) => [ago(at_s), figure]),
        })),
        marks: this.#past.events.map(({ at_s, label }) => ({ at_s: ago(at_s), label })),
        span: [-this.#past.shownS(), 0],
        top,
      });
    }
    for (const [title, chart] of this.#charts) chart.element.hidden = !shown.has(title);
  }

  /** @param {panels.Panel} panel */
  #chart(panel) {
    let chart = this.#charts.get(panel.title);
    if (!chart) {
      chart = new Chart(panel, (seconds) => (seconds === 0 ? "now" : `−${-seconds} s`));
      this.#charts.set(panel.title, chart);
      byId("charts").append(chart.element);
    }
    return chart;
  }
}

/** @param {History} past */
function tiles(past) {
  const samples = past.recentSamples();
  const { blocked = [], running = [], parked = [] } = past.workers ?? {};
  const workers = blocked.length + running.length + parked.length;
  const failed = past.failedPercent();
  const latencies = past.recentMoments().flatMap((moment) => moment.p99_ms ?? []);
  const p99 = latencies.length > 0 ? Math.max(...latencies) : null;
  return [
    tile("requests failing", shown(failed, "%"), Boolean(failed)),
    tile("client latency, p99", shown(p99, " ms")),
    tile("backend latency", shown(mean(samples.map((sample) => sample.backend_ms)), " ms")),
    tile("CPU, of one core", withUnit(mean(samples.map((sample) => sample.cpu_percent)), "%")),
    tile(
      "workers blocked",
      workers > 0 ? `${blocked.length} of ${workers}` : "n/a",
      blocked.length > 0,
    ),
  ];
}

/**
 * With no traffic there is nothing to measure.
 * @param {Figure} figure
 * @param {string} unit
 */
function shown(figure, unit) {
  return figure === null ? "–" : withUnit(figure, unit);
}

/** @param {Figure[]} figures */
function mean(figures) {
  const known = figures.filter((figure) => figure !== null);
  return known.length > 0 ? sum(known) / known.length : null;
}
