/** What one side of a report, its client or the server, went through and when. */

/**
 * @typedef {object} Entry
 * @property {"request" | "poll" | "event" | "work" | "setback" | "silence" | "end"} kind
 * @property {string} text
 * @property {number} from seconds after the submission
 * @property {number} [to] missing while it lasts
 */

export const LAST_STATUSES = ["completed", "failed", "cancelled"];

export class Track {
  /** @type {Entry[]} */
  entries = [];
  status = { text: "waiting", tone: "plain" };
  isOver = false;
  #began = performance.now();

  elapsed() {
    return (performance.now() - this.#began) / 1000;
  }

  /**
   * @param {Entry["kind"]} kind
   * @param {string} text
   */
  note(kind, text, at = this.elapsed()) {
    /** @type {Entry} */
    const entry = { kind, text, from: at, to: at };
    this.entries.push(entry);
    return entry;
  }

  /**
   * @param {string} text
   * @param {string} tone
   */
  show(text, tone = "plain") {
    this.status = { text, tone };
  }

  /**
   * @param {number} step those that are done
   * @param {number} steps
   * @param {number} attempt
   */
  showProgress(step, steps, attempt) {
    this.show(`${attempt > 1 ? `attempt ${attempt}, ` : ""}step ${step} of ${steps}`);
  }

  /**
   * @param {string} status
   * @param {string} news what the log says
   */
  end(status, news, at = this.elapsed()) {
    this.note("end", news, at);
    this.show(status, status === "completed" ? "good" : "bad");
  }

  /** No answer came. Tries that follow one another make one stretch. */
  noteSilence() {
    const last = this.entries.at(-1);
    const silence = last?.kind === "silence" ? last : this.note("silence", "no answer");
    silence.to = this.elapsed();
  }

  /** The time up to which it has something to show. */
  lastMoment() {
    return this.isOver ? Math.max(0, ...this.entries.map(({ to }) => to ?? 0)) : this.elapsed();
  }
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
