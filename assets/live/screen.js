/**
 * Which lab the instruments show: this one, or the fresh lab of a scenario. When a scenario ends,
 * its last picture stays, since a lesson of three seconds takes longer than that to discuss.
 */

import { describe, names, OWN, variantOf } from "#live/choice.js";
import { History } from "#live/history.js";
import { Instruments } from "#live/instruments.js";
import { byId, fill, h, prose, update } from "#shared/dom.js";
import { Lanes } from "#shared/lanes.js";

/** @import { Catalogue, Events, Play, Status } from "#live/types" */

export class Screen {
  past = new History();
  #instruments = new Instruments(this.past);
  #lanes = new Lanes(byId("lanes"));
  /** @type {Catalogue | undefined} */
  lab;
  /** @type {Play | null} */
  #play = null;
  /** Until its lab sends readings, the instruments still show what came before. */
  #isStarting = false;
  #hasEnded = false;
  #latestScenario = OWN;
  #executor = "tokio";
  /** @type {number | undefined} how many requests this lab had seen when a scenario ended */
  #requests;
  #now = Number.POSITIVE_INFINITY;

  /** What is playing, or the scenario that has ended. */
  get choice() {
    return this.#play?.choice;
  }

  /** @param {Status} status */
  showStatus({ play, running }) {
    if (play && running) {
      const [scenario] = names(play.choice);
      if (scenario !== this.#latestScenario && this.past.hasLoads()) this.#clear();
      this.#latestScenario = scenario;
      this.#isStarting = true;
      this.#show(play);
    } else if (play && this.#play && this.#latestScenario !== OWN) {
      this.#hasEnded = true;
      // The last requests may have ended after the last reading.
      this.past.advanceToLastMoment();
      this.#instruments.draw();
      this.#showCaption();
    } else {
      this.#show(null);
    }
  }

  showReset() {
    this.#show(null);
    this.past.mark("reset");
  }

  leaveEnded() {
    if (!this.#hasEnded) return;
    this.#show(null);
    this.#clear();
  }

  /** On a phone, the form fills the window. */
  reveal() {
    const isHidden = byId("lanes").getBoundingClientRect().bottom > innerHeight;
    if (isHidden) byId("playing").scrollIntoView();
  }

  /**
   * Each run of readings begins with this, and may be another lab's than the one before.
   * @param {string} executor
   */
  beginReadings(executor) {
    this.#executor = executor;
    this.#isStarting = false;
    if (!this.#hasEnded) this.past.breakOff();
    this.#showCaption();
  }

  /** @param {Events["workers"]} workers */
  showWorkers({ at_s, pools }) {
    if (this.#hasEnded) return;
    this.past.advance(at_s);
    this.#lanes.setUp(this.#executor);
    this.#lanes.add(at_s, pools, this.past.shownS());
  }

  /**
   * Gives false if the last picture of a scenario stays instead.
   * @param {Events["sample"]} reading
   */
  showSample(reading) {
    const { sample, own_metrics, pools } = reading;
    if (this.#hasEnded && this.#isInUse(reading)) this.#show(null);
    if (this.#hasEnded) return false;
    // The counts of workers come with the diagnosis, which has them too.
    this.#lanes.setUp(this.#executor);
    this.#lanes.showCounts(pools);
    // Beside the .NET-style pool, Tokio's workers run no handler.
    this.past.workers = pools[this.#executor];
    if (sample) this.past.timeline.push(sample);
    this.#instruments.draw(own_metrics);
    if (sample) {
      const executor = this.#executor === "dotnet" ? ".NET-style pool" : "Tokio";
      fill(byId("lab"), `${executor} · ${sample.metrics.threads ?? "n/a"} threads`);
    }
    return true;
  }

  /** @param {number} now the lab's time, which need not be the browser's */
  showTime(now) {
    this.#now = now;
    const left = this.#play && !this.#hasEnded ? Math.ceil(this.#play.ends_at_s - now) : 0;
    fill(byId("time-left"), left > 0 && `${left} s left`);
  }

  /** @param {Play | null} play */
  #show(play) {
    if (this.#hasEnded) this.past.breakOff();
    this.#play = play;
    this.#hasEnded = false;
    this.#requests = undefined;
    this.#showCaption();
  }

  /** Says what the instruments show, and offers its fix. */
  #showCaption() {
    const { flags = [], fix } = variantOf(this.lab, this.choice) ?? {};
    const [state, words] = this.#caption(flags);
    const pill = h(state === "playing" ? "span.pill.good" : "span.pill", state);
    update("caption", [pill, h("span", prose(words))]);
    byId("fix").hidden = !fix;
    fill(byId("fix"), fix && `Switch to ${fix}`);
    this.showTime(this.#now);
  }

  /** @param {string[]} flags */
  #caption(flags) {
    const { choice } = this;
    if (!choice) return ["this lab", "with any load that you send by curl or k6"];
    if (this.#hasEnded) return ["ended", `${describe(choice)}, in its last moment`];
    const quoted = flags.map((flag) => `\`${flag}\``).join(" ");
    const fresh = quoted ? `a fresh lab with ${quoted}` : "a fresh lab";
    const words = `${describe(choice)}, on ${"style" in choice ? "this lab" : fresh}`;
    return [this.#isStarting ? "starting" : "playing", words];
  }

  /** @param {Events["sample"]} reading of this lab */
  #isInUse({ sample }) {
    if (!sample) return false;
    const { http_requests_ended = 0, requests_in_flight = 0 } = sample.metrics;
    this.#requests ??= http_requests_ended + requests_in_flight;
    return http_requests_ended + requests_in_flight > this.#requests;
  }

  #clear() {
    this.past.clear();
    this.#lanes.clear();
    this.#instruments.clear();
  }
}
