/** The recent past, in the shape that the report's charts also take. */

import { sum } from "#shared/figures.js";
import { SHOWN_S } from "#shared/lanes.js";

/** @import { ByState, Mark, TimeSlice, Recording, Sample } from "#shared/types" */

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
  /** @type {ByState | undefined} those that run handlers, in the latest sample */
  workers;
  /** @type {number[]} the times at which one lab's readings gave way to another's */
  breaks = [];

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
    this.breaks = this.breaks.filter((at_s) => at_s > now - SHOWN_S - 1);
  }

  advanceToLastMoment() {
    this.advance(this.#latest());
  }

  /** No line joins what comes next to what came before, and no figure mixes the two. */
  breakOff() {
    this.breaks.push(this.#latest() + 0.001);
  }

  clear() {
    this.loads = [];
    this.timeline = [];
    this.events = [];
  }

  /** How far back to draw: a lesson of a few seconds would be a sliver of the whole. */
  shownS() {
    const played = this.now - (this.events[0]?.at_s ?? 0);
    return [SHOWN_S / 4, SHOWN_S / 2].find((seconds) => played < seconds) ?? SHOWN_S;
  }

  hasLoads() {
    return this.loads.length > 0;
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

  #latest() {
    const lists = [this.timeline, ...this.loads.map((load) => load.timeline)];
    return Math.max(this.now, ...lists.map((list) => list.at(-1)?.at_s ?? 0));
  }

  #isRecent = (/** @type {{ at_s: number }} */ { at_s }) =>
    at_s > Math.max(this.now - RECENT_S, ...this.breaks);
}
