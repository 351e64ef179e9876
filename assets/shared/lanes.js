/** One lane for each worker: what it was doing, ten times a second. */

import { colour, fill, h } from "#shared/dom.js";

/** @import { ByState } from "#shared/types" */

/** How far back the lanes and the live charts go at most. */
export const SHOWN_S = 40;
/** Each state, and its colour in theme.css. */
const STATES = /** @type {const} */ ([
  ["blocked", "bad"],
  ["running", "blue"],
  ["parked", "parked"],
]);
/** A sample is drawn until the next one, unless that is further off than this. */
const LONGEST_STEP_S = 1;
/** @type {ByState} */
const NO_THREADS = { parked: [], running: [], blocked: [] };
const NUMBERED_UP_TO = 8;
const TALLEST_LANE = 28;
const MOST_HEIGHT = 168;

export class Lanes {
  /** @type {Record<string, Pool>} */
  #pools = {};
  #executor = "";
  #section;

  /** @param {HTMLElement} section */
  constructor(section) {
    this.#section = section;
  }

  /** @param {string} executor */
  setUp(executor) {
    if (executor === this.#executor) return;
    this.#executor = executor;
    this.#pools =
      executor === "dotnet"
        ? { dotnet: new Pool(".NET-style pool"), tokio: new Pool("Tokio, for sockets", 32) }
        : { tokio: new Pool("Workers") };
    fill(
      this.#section,
      Object.values(this.#pools).map((pool) => pool.element),
    );
  }

  /**
   * In place of `setUp`, for a process whose pools are not known beforehand.
   * @param {string[]} names
   */
  addPools(names) {
    for (const name of names.filter((name) => !Object.hasOwn(this.#pools, name))) {
      this.#pools[name] = new Pool(`Workers: ${name}`);
      this.#section.append(this.#pools[name].element);
    }
  }

  /** The next `setUp` begins with empty lanes. */
  clear() {
    this.#executor = "";
  }

  /**
   * @param {number} now
   * @param {Record<string, ByState>} pools a pool with no thread is missing
   * @param {number} shownS how far back to draw
   */
  add(now, pools, shownS = SHOWN_S) {
    for (const [name, pool] of Object.entries(this.#pools)) {
      pool.add(now, pools[name] ?? NO_THREADS);
      if (!document.hidden) pool.draw(now, shownS);
    }
  }

  /**
   * Apart from `add`, so that a page can give the same moment here as in its other figures.
   * @param {Record<string, ByState>} pools
   */
  showCounts(pools) {
    for (const [name, pool] of Object.entries(this.#pools))
      pool.showCounts(pools[name] ?? NO_THREADS);
  }
}

/** @typedef {{ state: string, from: number, to: number }} Stretch */

class Pool {
  /** @type {{ id: number, stretches: Stretch[] }[]} */
  #lanes = [];
  #last = 0;
  #canvas = document.createElement("canvas");
  #numbers = h("div.numbers");
  #legend = h("ul.legend");
  #mostHeight;

  /**
   * @param {string} title
   * @param {number} mostHeight
   */
  constructor(title, mostHeight = MOST_HEIGHT) {
    this.#mostHeight = mostHeight;
    this.#canvas.role = "img";
    this.#canvas.ariaLabel = `${title}: a lane for each thread, over time`;
    const caption = h("figcaption", h("b", title), this.#legend);
    this.element = h("figure.chart", caption, h("div.lanes", this.#numbers, this.#canvas));
  }

  /**
   * @param {number} now
   * @param {ByState} byState
   */
  add(now, byState) {
    const from = now - this.#last < LONGEST_STEP_S ? this.#last : now;
    this.#last = now;
    const states = new Map(STATES.flatMap(([state]) => byState[state].map((id) => [id, state])));
    const lanes = new Map(this.#lanes.map((lane) => [lane.id, lane]));
    for (const [id, state] of [...states].sort(([a], [b]) => a - b)) {
      const { stretches } = lanes.get(id) ?? this.#newLane(id);
      const latest = stretches.at(-1);
      if (latest?.state === state && latest.to === from) latest.to = now;
      else stretches.push({ state, from, to: now });
    }
    for (const { stretches } of this.#lanes) {
      while (stretches.length > 0 && stretches[0].to < now - SHOWN_S) stretches.shift();
    }
    this.#lanes = this.#lanes.filter((lane) => lane.stretches.length > 0);
  }

  /** @param {ByState} byState */
  showCounts(byState) {
    const entries = STATES.map(([state, name]) => {
      const entry = h(`li.${state}`, h("b", String(byState[state].length)), ` ${state}`);
      entry.style.setProperty("--key", `var(--${name})`);
      return entry;
    });
    fill(this.#legend, entries);
  }

  /** @param {number} id */
  #newLane(id) {
    const lane = { id, stretches: /** @type {Stretch[]} */ ([]) };
    this.#lanes.push(lane);
    return lane;
  }

  /**
   * @param {number} now
   * @param {number} shownS
   */
  draw(now, shownS) {
    const canvas = this.#canvas;
    const count = this.#lanes.length;
    const height = Math.min(this.#mostHeight, count * TALLEST_LANE);
    const isNumbered = count <= NUMBERED_UP_TO && height / count >= 14;
    fill(this.#numbers, isNumbered && this.#lanes.map((_, index) => h("span", `#${index + 1}`)));
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);

    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const pitch = canvas.height / count;
    const gap = pitch < 4 ? 0 : Math.ceil(pitch / 7);
    const x = (/** @type {number} */ at) => Math.round(canvas.width * (1 + (at - now) / shownS));
    /**
     * @param {string} name
     * @param {(stretches: Stretch[]) => { from: number, to: number }[]} parts
     */
    const paint = (name, parts) => {
      context.fillStyle = colour(name);
      this.#lanes.forEach(({ stretches }, index) => {
        const top = Math.floor(index * pitch);
        const thickness = Math.max(1, Math.floor((index + 1) * pitch) - top - gap);
        for (const { from, to } of parts(stretches)) {
          context.fillRect(x(from), top + (gap >> 1), x(to) - x(from), thickness);
        }
      });
    };
    paint("sunken", () => [{ from: now - SHOWN_S, to: now }]);
    // Where several lanes share a row of pixels, what is drawn last shows: the blocked.
    for (const [state, name] of STATES.toReversed()) {
      paint(name, (stretches) => stretches.filter((stretch) => stretch.state === state));
    }
  }
}
