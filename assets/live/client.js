/** The client of one report: what it sent, and what it heard when. */

import { readEvents } from "#live/event-stream.js";
import { curl, explain, isUnanswered, Refusal } from "#live/http.js";
import { LAST_STATUSES, sleep, Track } from "#live/track.js";

/**
 * @import { Call } from "#live/http.js"
 * @import { Lab } from "#live/labs.js"
 * @import { Pattern, ReportSpec } from "#live/patterns.js"
 * @import { Work } from "#live/work.js"
 *
 * @typedef {{ error?: string | null, result_url?: string | null, csv?: string }} Outcome
 */

const RETRY_MS = 1000;

export class Client extends Track {
  /** @type {Set<string>} */
  commands = new Set();
  requests = 0;
  /** @type {string | undefined} */
  resultUrl;
  /** @type {string | undefined} */
  #lastEventId;
  #attempt = 1;
  #abort = new AbortController();
  #lab;

  /**
   * @param {Lab} lab
   * @param {Work} work the server's side, which tells the client nothing
   */
  constructor(lab, work) {
    super();
    this.#lab = lab;
    this.work = work;
  }

  /**
   * @param {Pattern} pattern
   * @param {ReportSpec} report
   */
  async run(pattern, report) {
    await pattern.run(this, report).catch((error) => {
      if (isUnanswered(error)) return this.show("lost contact", "warn");
      const status = error instanceof Refusal ? error.status : 0;
      this.end({ 404: "lost", 410: "lost", 500: "failed" }[status] ?? "refused", explain(error));
    });
    this.isOver = true;
    this.work.isDue = true;
  }

  /** Hangs up. A durable job goes on without its client. */
  abandon() {
    this.#abort.abort();
    this.work.isOver = true;
  }

  /**
   * @template T
   * @param {Call} call with a path on the server for its URL
   * @param {(reply: Response) => Promise<T>} read
   */
  async request(call, read) {
    const addressed = { ...call, url: this.#lab.server + call.url };
    this.commands.add(curl(addressed, this.#lab.serverNeedsToken));
    const isRetry = this.entries.at(-1)?.kind === "silence";
    const entry = this.note("request", `${call.method ?? "GET"} ${call.url}`);
    entry.to = undefined;
    this.requests++;
    const headers = { ...call.headers, ...this.work.headers() };
    try {
      const reply = await this.#lab.send({ ...addressed, headers }, this.#abort.signal);
      entry.text += ` → ${reply.status}`;
      return await read(reply);
    } catch (error) {
      if (isUnanswered(error)) {
        // A lab that stays down would fill the log.
        if (isRetry && this.entries.at(-1) === entry) this.entries.pop();
        this.noteSilence();
      }
      throw error;
    } finally {
      entry.to = this.elapsed();
    }
  }

  /**
   * A durable job outlives a restart of the lab, so its client asks again, for as long as it takes.
   * @template T
   * @param {() => Promise<T>} ask
   */
  async retrying(ask) {
    for (;;) {
      try {
        return await ask();
      } catch (error) {
        const isBusy = error instanceof Refusal && error.status === 503;
        if (!isUnanswered(error) && !isBusy) throw error;
      }
      this.show("asking again", "warn");
      await sleep(RETRY_MS);
      this.show("waiting");
    }
  }

  /**
   * Follows server-sent events up to the last, from where it left off.
   * @param {string} url
   */
  listen(url) {
    const headers = this.#lastEventId ? { "Last-Event-ID": this.#lastEventId } : undefined;
    return this.request({ url, headers, streams: true }, async (reply) => {
      for await (const { event, data, id } of readEvents(reply)) {
        this.#lastEventId = id;
        const fields = JSON.parse(data);
        if (LAST_STATUSES.includes(event)) return this.learn(event, fields);
        const text = `event ${id ? `${id}: ` : ""}${event} ${data}`;
        this.note(event === "retrying" ? "setback" : "event", text);
        if (event === "running") this.#attempt = fields.attempt;
        if (event === "progress") this.showProgress(fields.step, fields.steps, this.#attempt);
        else this.show(event);
      }
      throw new TypeError("the stream ended before its last event");
    });
  }

  /**
   * A page cannot be called, so it looks into the lab's sink. That does not count as a request.
   * @param {string} id
   */
  async checkSink(id) {
    const call = { url: `${this.#lab.control}/webhook-sink?job=${id}` };
    this.commands.add(curl(call, this.#lab.needsToken));
    return (await this.#lab.send(call, this.#abort.signal)).json();
  }

  /**
   * The client hears how the report ended.
   * @param {string} status
   * @param {Outcome} outcome
   * @param {string} [news] what the log says
   */
  learn(status, { error, result_url, csv }, news = status) {
    this.end(status, status !== "completed" && error ? `${news}: ${error}` : news);
    if (result_url) this.resultUrl = this.#lab.server + result_url;
    if (csv) this.resultUrl = `data:text/csv,${encodeURIComponent(csv)}`;
  }
}
