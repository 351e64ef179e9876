/** One submission of a report: what its client sent, and what it heard when. */

import { curl, explain, isUnanswered, send } from "#live/http.js";

/**
 * @import { Call } from "#live/http.js"
 * @import { Pattern, ReportSpec } from "#live/patterns.js"
 *
 * @typedef {object} Entry
 * @property {"request" | "poll" | "event" | "end"} kind
 * @property {string} text
 * @property {number} from seconds after the submission
 * @property {number} [to] missing while a request is open
 *
 * @typedef {{ error?: string | null, result_url?: string | null, csv?: string }} Outcome
 */

const LAST_EVENTS = ["completed", "failed", "cancelled"];
const OTHER_EVENTS = ["queued", "running", "progress", "retrying"];
const RETRY_MS = 1000;
const MAX_TRIES = 60;

export class Attempt {
  /** @type {Entry[]} */
  entries = [];
  /** @type {Set<string>} */
  commands = new Set();
  status = { text: "waiting", tone: "plain" };
  /** From 0 to 1, as far as the client knows. */
  progress = 0;
  /** @type {string | undefined} */
  resultUrl;
  isOver = false;
  #began = performance.now();
  #abort = new AbortController();
  #lab;

  /** @param {{ server: string, needsToken: boolean }} lab */
  constructor(lab) {
    this.#lab = lab;
  }

  /**
   * @param {Pattern} pattern
   * @param {ReportSpec} report
   */
  async run(pattern, report) {
    await pattern.run(this, report).catch((error) => {
      if (!isUnanswered(error)) return this.learn("failed", { error: explain(error) });
      this.note("event", explain(error));
      this.show("lost contact", "warn");
    });
    this.isOver = true;
  }

  /** Hangs up. A durable job goes on without its client. */
  abandon() {
    this.#abort.abort();
  }

  elapsed() {
    return (performance.now() - this.#began) / 1000;
  }

  /** @param {Call} call with a path on the server for its URL */
  async request(call) {
    const { entry, addressed } = this.#open(call);
    try {
      const reply = await send(addressed, this.#abort.signal);
      entry.text += ` → ${reply.status}`;
      return reply;
    } finally {
      entry.to = this.elapsed();
    }
  }

  /**
   * A durable job outlives a restart of the lab, so its client asks again.
   * @template T
   * @param {() => Promise<T>} ask
   */
  async retrying(ask) {
    for (let tries = 1; ; tries++) {
      try {
        return await ask();
      } catch (error) {
        if (!isUnanswered(error) || tries === MAX_TRIES) throw error;
      }
      this.show("asking again", "warn");
      await this.sleep(RETRY_MS);
    }
  }

  /**
   * Follows server-sent events up to the last.
   * @param {string} path
   */
  async listen(path) {
    this.#abort.signal.throwIfAborted();
    const { entry, addressed } = this.#open({ url: path, streams: true });
    const source = new EventSource(addressed.url);
    const ended = new Promise((resolve, reject) => {
      source.onerror = () => reject(new TypeError("the stream broke off"));
      this.#abort.signal.addEventListener("abort", resolve);
      for (const name of [...OTHER_EVENTS, ...LAST_EVENTS]) {
        source.addEventListener(name, (event) => {
          const data = JSON.parse(event.data);
          if (LAST_EVENTS.includes(name)) return resolve(this.learn(name, data));
          this.note("event", `event ${name} ${event.data}`);
          if (name === "progress") this.showProgress(data);
        });
      }
    });
    await ended.finally(() => {
      source.close();
      entry.to = this.elapsed();
    });
  }

  /**
   * A page cannot be called, so it looks into the lab's sink. That does not count as a request.
   * @param {string} id
   */
  async checkSink(id) {
    const call = { url: `${location.origin}/webhook-sink?job=${id}` };
    this.commands.add(curl(call, this.#lab.needsToken));
    return (await send(call, this.#abort.signal)).json();
  }

  /** @param {number} ms */
  sleep(ms) {
    return new Promise((resolve) => setTimeout(resolve, ms));
  }

  /**
   * @param {Entry["kind"]} kind
   * @param {string} text
   */
  note(kind, text) {
    this.entries.push({ kind, text, from: this.elapsed(), to: this.elapsed() });
  }

  /**
   * @param {string} text
   * @param {string} tone
   */
  show(text, tone = "plain") {
    this.status = { text, tone };
  }

  /** @param {{ step: number, steps: number }} progress */
  showProgress({ step, steps }) {
    this.progress = step / steps;
    this.show(`step ${step} of ${steps}`);
  }

  /**
   * The client hears how the report ended.
   * @param {string} status
   * @param {Outcome} outcome
   * @param {string} [news] what the log says
   */
  learn(status, { error, result_url, csv }, news = status) {
    const completed = status === "completed";
    this.note("end", !completed && error ? `${news}: ${error}` : news);
    this.show(status, completed ? "good" : "bad");
    if (completed) this.progress = 1;
    if (result_url) this.resultUrl = this.#lab.server + result_url;
    if (csv) this.resultUrl = `data:text/csv,${encodeURIComponent(csv)}`;
  }

  /** @param {Call} call */
  #open(call) {
    const addressed = { ...call, url: this.#lab.server + call.url };
    /** @type {Entry} */
    const entry = {
      kind: "request",
      text: `${call.method ?? "GET"} ${call.url}`,
      from: this.elapsed(),
    };
    this.entries.push(entry);
    this.commands.add(curl(addressed));
    return { entry, addressed };
  }
}
