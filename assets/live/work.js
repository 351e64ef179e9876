/** What became of one report on the server. It is read from the control port, not by the client. */

import { Refusal } from "#live/http.js";
import { sleep, Track } from "#live/track.js";

/**
 * @import { Lab } from "#live/labs.js"
 * @import { Entry } from "#live/track.js"
 * @import { WorkState } from "#live/types"
 */

const ASK_EVERY_MS = 100;
const PAUSE_WHILE_DOWN_MS = 300;

export class Work extends Track {
  /** The server notes a report that has a name. A durable job has its id instead. */
  id = `report-${Math.random().toString(36).slice(2)}`;
  /** The submission is over, so a server that has no trace of it never will. */
  isDue = false;
  #isStored = false;
  /** @type {WorkState | undefined} */
  #seen;
  /** One for each attempt that was seen running. @type {Entry[]} */
  #bars = [];
  #steps;
  #shortestS;

  /**
   * @param {number} steps
   * @param {number} shortestS the work cannot end sooner than this
   */
  constructor(steps, shortestS) {
    super();
    this.#steps = steps;
    this.#shortestS = shortestS;
  }

  /** @returns {Record<string, string>} */
  headers() {
    return this.#isStored ? {} : { "Report-Name": this.id };
  }

  /** @param {string} id */
  followJob(id) {
    this.id = id;
    this.#isStored = true;
    this.isDue = true;
  }

  /**
   * @param {WorkState | null | undefined} state null for no trace, and undefined for no answer
   * @param {{ wasDue: boolean, at: number }} asked how things stood when the lab was asked
   */
  observe(state, { wasDue, at }) {
    if (state) this.#update(state, at);
    else if (state === undefined) {
      this.noteSilence();
      if (!this.#hasEnded()) this.show("no answer", "warn");
    } else if (wasDue || this.#seen) this.#vanish();
  }

  /** The lab answers, and has no trace of it. */
  #vanish() {
    this.isOver = true;
    if (this.#hasEnded()) return;
    if (!this.#seen && !this.#isStored) return this.show("no trace", "warn");
    const last = this.entries.at(-1);
    const stoppedBy = last?.kind === "silence" ? last.from : this.elapsed();
    const done = `${this.#seen?.steps_done ?? 0} of ${this.#steps} steps`;
    const news = `the lab has no trace of it, and it was last seen after ${done}`;
    if (this.#isStored) return this.end("lost", `lost: ${news}`);
    if (stoppedBy < this.#shortestS) return this.end("lost", `lost: ${news}`, stoppedBy);
    this.note("end", `${news}. It may have ended just before the lab did`);
    this.show("end not seen", "warn");
  }

  #hasEnded() {
    return typeof this.#seen?.ended_s_ago === "number";
  }

  /**
   * @param {WorkState} state
   * @param {number} askedAt
   */
  #update(state, askedAt) {
    const { status, steps_done, attempts, setbacks, error, ended_s_ago } = state;
    for (let n = this.#seen?.setbacks.length ?? 0; n < setbacks.length; n++) {
      this.note("setback", `attempt ${n + 1} ended: ${setbacks[n]}`);
    }
    if (status === "running") {
      this.#bars[attempts] ??= this.note("work", `attempt ${attempts} is running`);
      this.#bars[attempts].to = this.elapsed();
      this.showProgress(steps_done, this.#steps, attempts);
    } else if (ended_s_ago === null) {
      this.show(attempts > 0 ? "waiting to retry" : "queued");
    } else if (!this.#hasEnded()) {
      const at = Math.max(this.#bars[attempts]?.to ?? 0, askedAt - ended_s_ago);
      if (this.#bars[attempts]) this.#bars[attempts].to = at;
      const tries = attempts > 1 ? ` in attempt ${attempts}` : "";
      this.end(status, `${status}${tries}${error ? `: ${error}` : ""}`, at);
    }
    this.#seen = state;
    this.isOver = state.is_settled;
  }
}

/**
 * Asks the lab about all of them at once, until each is over.
 * @param {Lab} lab
 * @param {Work[]} works
 */
export async function watch(lab, works) {
  for (;;) {
    await sleep(ASK_EVERY_MS);
    const open = works.filter((work) => !work.isOver);
    if (open.length === 0) return;
    const asked = open.map((work) => ({
      work,
      id: work.id,
      wasDue: work.isDue,
      at: work.elapsed(),
    }));
    /** @type {Record<string, WorkState | null>} */
    let states = {};
    try {
      const url = `${lab.control}/live/work?ids=${asked.map(({ id }) => id)}`;
      states = await (await lab.send({ url })).json();
    } catch (error) {
      const hasLabEnded = error instanceof Refusal && error.status === 410;
      if (hasLabEnded) states = Object.fromEntries(asked.map(({ id }) => [id, null]));
    }
    for (const one of asked) if (!one.work.isOver) one.work.observe(states[one.id], one);
    if (Object.keys(states).length === 0) await sleep(PAUSE_WHILE_DOWN_MS);
  }
}
