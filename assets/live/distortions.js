/** Notices of what else is going on, and would distort the comparison of the patterns. */

import { h, update } from "#shared/dom.js";

const ASK_TABS_EVERY_MS = 1000;
const NOTICES = {
  load: "A load from the Starvation view is still running, and competes with these reports. Stop it there for a fair comparison.",
  finding:
    "The probe has a finding in this lab right now, so its requests may wait for a thread. Press Reset in the Starvation view, and end any load of your own.",
  tab: "This page is open in another tab too. A browser opens only six connections to a host, so requests here may wait for that tab's.",
};

export class Distortions {
  /** @type {Set<keyof typeof NOTICES>} */
  #present = new Set();

  constructor() {
    const tabs = new BroadcastChannel("tabs");
    let hasAnswered = false;
    tabs.onmessage = ({ data }) => {
      if (data === "anyone?") tabs.postMessage("here");
      else hasAnswered = true;
    };
    // Each tab asks for itself, since the timers of a hidden tab are slowed down.
    setInterval(() => {
      this.set("tab", hasAnswered);
      hasAnswered = false;
      tabs.postMessage("anyone?");
    }, ASK_TABS_EVERY_MS);
  }

  /**
   * @param {keyof typeof NOTICES} cause
   * @param {boolean} isPresent
   */
  set(cause, isPresent) {
    if (isPresent) this.#present.add(cause);
    else this.#present.delete(cause);
    // Under the page's load, a finding is that load's doing, and may be in another lab.
    const shown = [...this.#present].filter(
      (one) => one !== "finding" || !this.#present.has("load"),
    );
    update(
      "distortions",
      shown.map((one) => h("p.notice", NOTICES[one])),
    );
  }
}
