/** Which charts there are, and which lines each takes from a recording. */

/**
 * @import { Line } from "#shared/chart.js"
 * @import { Figure, TimeSlice, Recording } from "#shared/types"
 *
 * @typedef {object} Panel
 * @property {string} title
 * @property {string} unit
 * @property {number} leastTop the axis goes at least this high, so that noise looks like noise
 * @property {(recording: Recording) => Line[]} lines
 */

/** Loads past these have them again, dashed. */
const LOAD_COLOURS = ["violet", "amber", "good", "pink", "blue", "text"];

/** @type {Panel} */
export const latency = {
  title: "Latency, p99",
  unit: " ms",
  leastTop: 10,
  lines: ({ loads, timeline }) => [
    ...loads.map((load, index) => ({
      label: load.name,
      style: loadStyle(index),
      colour: LOAD_COLOURS[index % LOAD_COLOURS.length],
      points: points(load.timeline, (slice) => slice.p99_ms),
    })),
    {
      label: "backend mean",
      colour: "muted",
      style: "dashed",
      points: points(timeline, (sample) => sample.backend_ms),
    },
  ],
};

/** @type {Panel} */
export const goodput = {
  title: "Requests a second",
  unit: "/s",
  leastTop: 10,
  lines({ loads }) {
    const slices = loads.flatMap((load) => load.timeline);
    const total = (/** @type {(slice: TimeSlice) => number} */ figure) => {
      /** @type {Map<number, number>} */
      const totals = new Map();
      for (const slice of slices) {
        totals.set(slice.at_s, (totals.get(slice.at_s) ?? 0) + figure(slice));
      }
      const sums = [...totals].map(([at_s, sum]) => ({ at_s, sum }));
      return points(
        sums.sort((a, b) => a.at_s - b.at_s),
        (slice) => slice.sum,
      );
    };
    /** @type {Line[]} */
    const lines = [
      { label: "served", colour: "good", style: "area", points: total((m) => m.ok_per_s) },
      { label: "failed", colour: "bad", style: "area", points: total((m) => m.failed_per_s) },
    ];
    if (slices.some((m) => m.retries_per_s > 0)) {
      const attempts = total((m) => m.attempts_per_s);
      lines.push({
        label: "attempts",
        colour: "amber",
        style: "dashed",
        points: attempts,
      });
    }
    return lines;
  },
};

/** @type {Panel} */
export const cpu = {
  title: "CPU",
  unit: "%",
  leastTop: 100,
  lines: ({ timeline }) => [
    {
      label: "of one core",
      colour: "blue",
      style: "area",
      points: points(timeline, (sample) => sample.cpu_percent),
    },
  ],
};

export const workers = metrics("Workers", 2, [
  ["workers_blocked", "blocked", "bad", "area"],
  ["workers", "all", "muted", "dashed"],
]);

export const queues = metrics("Queues", 10, [
  ["accept_queue", "accept", "amber", "area"],
  ["offloads_waiting", "blocking", "violet"],
  ["pool_queue", "pool", "pink"],
  ["requests_in_flight", "in handlers", "muted", "dashed"],
]);

export const poolThreads = metrics("Pool threads", 4, [
  ["pool_threads", "threads", "blue", "area"],
  ["pool_goal", "goal", "muted", "dashed"],
]);

export const injections = metrics("Threads injected", 4, [
  ["injected_for_blocking", "blocking", "violet"],
  ["injected_for_starvation", "starvation", "bad"],
  ["injected_by_hill_climbing", "hill climbing", "amber"],
]);

/**
 * A metric that a scenario asked for.
 * @param {string} name
 */
export function ownMetric(name) {
  const title = name.replaceAll("_", " ");
  return metrics(title, 2, [[name, title, "blue", "area"]]);
}

/**
 * A panel's lines in each recording, and a top that fits them all. A line that no recording has
 * a figure for is left out.
 * @param {Panel} panel
 * @param {Recording[]} recordings
 */
export function plot(panel, recordings) {
  const figures = (/** @type {Line} */ line) => line.points.flatMap(([, figure]) => figure ?? []);
  const all = recordings.map(panel.lines);
  const known = all.flat().filter((line) => figures(line).length > 0);
  const labels = new Set(known.map((line) => line.label));
  return {
    isEmpty: known.length === 0,
    top: Math.max(panel.leastTop, ...known.map((line) => Math.max(...figures(line)))),
    lines: all.map((lines) => lines.filter((line) => labels.has(line.label))),
  };
}

/**
 * @param {number} index
 * @returns {Line["style"]}
 */
function loadStyle(index) {
  if (index === 0) return "area";
  return index < LOAD_COLOURS.length ? undefined : "dashed";
}

/**
 * @param {string} title
 * @param {number} leastTop
 * @param {[metric: string, label: string, colour: string, style?: Line["style"]][]} lines
 * @returns {Panel}
 */
function metrics(title, leastTop, lines) {
  return {
    title,
    unit: "",
    leastTop,
    lines: ({ timeline }) =>
      lines.map(([name, label, colour, style]) => ({
        label,
        colour,
        style,
        points: points(timeline, (sample) => sample.metrics[name]),
      })),
  };
}

/**
 * Where readings are missing, as while the server is down, the line breaks off.
 * @template {{ at_s: number }} Reading
 * @param {Reading[]} readings
 * @param {(reading: Reading) => Figure | undefined} figure
 */
function points(readings, figure) {
  const steps = readings.map(({ at_s }, index) => at_s - (readings[index - 1]?.at_s ?? at_s));
  // The lower median of the real steps, so that among very few readings a pause still stands out.
  const usual = steps.slice(1).sort((a, b) => a - b)[(steps.length - 2) >> 1];
  return readings.flatMap((reading, index) => {
    /** @type {[number, Figure][]} */
    const gap = steps[index] > 2.5 * usual ? [[reading.at_s - usual, null]] : [];
    return gap.concat([[reading.at_s, figure(reading) ?? null]]);
  });
}
