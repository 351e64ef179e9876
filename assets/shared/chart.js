/** One chart over time, with its title and legend. */

import { colour, fill, h } from "#shared/dom.js";
import { number, withUnit } from "#shared/figures.js";
import { whenResized } from "#shared/paper.js";

/**
 * @import { Figure, Mark } from "#shared/types"
 *
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour the name of a colour in theme.css
 * @property {"area" | "dashed"} [style]
 * @property {[number, Figure][]} points
 *
 * @typedef {object} View
 * @property {Line[]} lines
 * @property {[number, number]} span the first and the last second shown
 * @property {number} top the highest figure that must fit
 * @property {Mark[]} marks
 */

const ROUND_TOPS = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
/** A line may rise this far above the axis, so that 2,003 ms still fits one that ends at 2 s. */
const HEADROOM = 1.06;
/** uPlot's mode in which a line's gap also covers the times at which only other lines have points. */
const EXPAND_GAPS = 2;
const FONTS = "Inter, system-ui, sans-serif";

export class Chart {
  #legend = h("ul.legend");
  #readout = h("ul.legend.readout");
  #area = h("div.plot", this.#readout);
  /** @type {View} */
  #view = { lines: [], span: [0, 1], top: 1, marks: [] };
  /** @type {import("uplot") | undefined} */
  #plot;
  #title;
  #unit;
  #formatTime;

  /**
   * @param {{ title: string, unit: string }} heading
   * @param {(seconds: number) => string} formatTime
   */
  constructor({ title, unit }, formatTime) {
    this.#title = title;
    this.#unit = unit;
    this.#formatTime = formatTime;
    this.element = h("figure.chart", h("figcaption", h("b", title), this.#legend), this.#area);
    this.#area.role = "img";
    this.#area.ariaLabel = `${title}, over time`;
    // A batch is drawn at once. Firefox would print before uPlot's usual microtask.
    whenResized(this.#area, () => this.#plot?.batch(() => this.#plot?.setSize(this.#size())));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.#plot?.redraw(true, true);
    });
  }

  /** @param {View} view */
  draw(view) {
    const labels = (/** @type {View} */ { lines }) => lines.map((line) => line.label).join("\n");
    const sameLines = labels(view) === labels(this.#view);
    this.#view = view;
    const tables = view.lines.map(({ points }) => [
      points.map(([at]) => at),
      points.map(([, figure]) => figure),
    ]);
    const all = /** @type {import("uplot").AlignedData[]} */ ([[[]], ...tables]);
    const data = uPlot.join(
      all,
      all.map(() => [0, EXPAND_GAPS]),
    );
    if (this.#plot && sameLines) {
      this.#plot.setData(data);
    } else {
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(), data, this.#area);
    }
    // A line that the title names needs no legend.
    fill(
      this.#legend,
      view.lines.filter((line) => line.label !== this.#title).map((line) => key(line)),
    );
    this.#showReadout();
  }

  #size() {
    return { width: this.#area.clientWidth, height: this.#area.clientHeight };
  }

  /** @returns {import("uplot").Options} */
  #options() {
    const axis = {
      font: `11px ${FONTS}`,
      stroke: () => colour("muted"),
      ticks: { show: false },
      gap: 5,
    };
    return {
      ...this.#size(),
      padding: [13, 14, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: false, y: false },
        sync: { key: "page" },
      },
      scales: {
        x: { time: false, range: () => this.#view.span },
        y: { range: () => [0, roundTop(this.#view.top) * HEADROOM] },
      },
      axes: [
        {
          ...axis,
          size: 22,
          grid: { show: false },
          values: (_, ticks) => ticks.map(this.#formatTime),
        },
        {
          ...axis,
          size: 48,
          splits: () => [0, 0.5, 1].map((part) => part * roundTop(this.#view.top)),
          grid: { stroke: () => colour("line"), width: 1 },
          values: (_, ticks) => ticks.map((tick) => tickLabel(tick, this.#unit, ticks)),
        },
      ],
      series: [{}, ...this.#view.lines.map(series)],
      hooks: {
        draw: [(plot) => drawMarks(plot, this.#view.marks)],
        setCursor: [() => this.#showReadout()],
      },
    };
  }

  /** Each line's figure under the pointer, on the side where it hides least. */
  #showReadout() {
    const left = this.#plot?.cursor.left ?? -1;
    const at = this.#plot && left >= 0 ? this.#plot.posToVal(left, "x") : Number.NaN;
    const entries = this.#view.lines.flatMap((line) => {
      const figure = figureAt(line, at);
      return figure === null ? [] : [key(line, h("b", withUnit(figure, this.#unit)))];
    });
    fill(this.#readout, entries);
    this.#readout.hidden = entries.length === 0;
    this.#readout.classList.toggle("right", left < (this.#plot?.over.clientWidth ?? 0) / 2);
  }
}

/**
 * @param {Line} line
 * @param {HTMLElement} [figure]
 */
function key({ label, style, colour }, figure) {
  const item = h(`li.${style ?? "solid"}`, label, figure);
  item.style.setProperty("--key", `var(--${colour})`);
  return item;
}

/** @param {number} highest */
function roundTop(highest) {
  const least = highest / HEADROOM;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * (ROUND_TOPS.find((top) => top * power >= least) ?? 10);
}

/**
 * @param {Line} line
 * @returns {import("uplot").Series}
 */
function series(line) {
  return {
    stroke: () => colour(line.colour),
    fill: line.style === "area" ? () => `${colour(line.colour)}24` : undefined,
    dash: line.style === "dashed" ? [4 * devicePixelRatio, 3 * devicePixelRatio] : undefined,
    width: line.style === "dashed" ? 1.5 : 2,
    points: { show: false, size: 4, filter: lonePoints },
  };
}

/**
 * A figure with a gap on both sides makes no line, so it gets a dot.
 * @param {import("uplot")} plot
 * @param {number} index
 */
function lonePoints(plot, index) {
  const known = [...plot.data[index].entries()].filter(([, figure]) => figure !== undefined);
  const isGap = (/** @type {number} */ n) => typeof known[n]?.[1] !== "number";
  return known.filter((_, n) => !isGap(n) && isGap(n - 1) && isGap(n + 1)).map(([at]) => at);
}

/**
 * @param {Line} line
 * @param {number} at
 */
function figureAt({ points }, at) {
  const next = points.findIndex(([time]) => time >= at);
  return next > 0 ? points[next][1] : null;
}

/**
 * @param {number} tick
 * @param {string} unit
 * @param {number[]} ticks
 */
function tickLabel(tick, unit, ticks) {
  if (tick === 0) return "0";
  if (unit === " ms" && Math.max(...ticks) >= 1000) return `${number(tick / 1000)} s`;
  const short = tick.toLocaleString("en-US", { notation: "compact" });
  return unit === " ms" || unit === "%" ? short + unit : short;
}

/**
 * A line for each mark, with its label above the plot. Where labels crowd, the later ones stay.
 * @param {import("uplot")} plot
 * @param {Mark[]} marks
 */
function drawMarks(plot, marks) {
  const { ctx, bbox } = plot;
  const pixel = devicePixelRatio;
  ctx.save();
  ctx.font = `${10 * pixel}px ${FONTS}`;
  ctx.textAlign = "left";
  ctx.textBaseline = "top";
  ctx.fillStyle = colour("muted");
  let freeUpTo = ctx.canvas.width;
  for (const { at_s, label } of marks.toReversed()) {
    const x = Math.round(plot.valToPos(at_s, "x", true));
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    ctx.fillRect(x, bbox.top, pixel, bbox.height);
    const { width } = ctx.measureText(label);
    const left = Math.max(0, Math.min(x - Math.min(width / 2, 8 * pixel), freeUpTo - width));
    if (left + width < x - 6 * pixel || left + width > freeUpTo + pixel) continue;
    ctx.fillText(label, left, 0);
    freeUpTo = left - 6 * pixel;
  }
  ctx.restore();
}
