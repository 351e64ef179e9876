/** The recent past, in the shape that the report's charts also take. */

import { sum } from "#shared/figures.js";
import { SHOWN_S } from "#shared/lanes.js";

/** @import { Mark, TimeSlice, Recording, Sample } from "#shared/types" */

/** The big figures are taken over this long, so that they can be read. */
const RECENT_S = 2;

export class History {
  now = 0;
  /** @type {Recording["loads"]} */
  loads = [];
  /** @type {Sample[]} */
  timeline = [];
  /** @type {Mark[]} */
  events = [];

  /**
   * Moves to the lab's time, which need not be the browser's, and forgets what is out of sight.
   * @param {number} now
   */
  advance(now) {
    this.now = now;
    for (const list of [this.timeline, this.events, ...this.loads.map((load) => load.timeline)]) {
      while (list.length > 0 && list[0].at_s < now - SHOWN_S - 1) list.shift();
    }
    this.loads = this.loads.filter((load) => load.timeline.length > 0);
  }

  /** @param {[string, TimeSlice][]} moments */
  addMoments(moments) {
    for (const [name, moment] of moments) {
      const load = this.loads.find((load) => load.name === name);
      if (load) load.timeline.push(moment);
      else this.loads.push({ name, timeline: [moment] });
    }
  }

  /** @param {string} label */
  mark(label) {
    this.events.push({ at_s: this.now, label });
  }

  recentMoments() {
    return this.loads.flatMap((load) => load.timeline.filter(this.#isRecent));
  }

  recentSamples() {
    return this.timeline.filter(this.#isRecent);
  }

  /** Of the requests that have just ended; null if none has. */
  failedPercent() {
    const moments = this.recentMoments();
    const failed = sum(moments.map((moment) => moment.failed_per_s));
    const all = failed + sum(moments.map((moment) => moment.ok_per_s));
    return all > 0 ? (100 * failed) / all : null;
  }

  #isRecent = (/** @type {{ at_s: number }} */ { at_s }) => at_s > this.now - RECENT_S;
}
