/** The lab that reports are sent to: the one that serves the page, or a scratch lab to crash. */

import { send } from "#live/http.js";

/** @import { Call } from "#live/http.js" */

export class Lab {
  /**
   * @param {string} server where the server's routes are
   * @param {string} control and the control routes
   * @param {boolean} needsToken for this page's control port
   */
  constructor(server, control, needsToken) {
    this.server = server;
    this.control = control;
    this.needsToken = needsToken;
    this.serverNeedsToken = needsToken && server === control;
  }

  /** Both ports of a scratch lab are reached through this lab's control port. */
  async startScratch() {
    const { id } = await (await this.post("/live/scratch")).json();
    const url = `${this.control}/live/scratch/${id}`;
    return new Lab(url, url, this.needsToken);
  }

  /** @param {string} path */
  post(path) {
    return this.send({ url: this.control + path, method: "POST" });
  }

  /**
   * A browser opens six connections to a host with cookies, and six more without. So these calls
   * do not wait behind the feeds of other tabs, unless they need the token's cookie.
   * @param {Call} call
   * @param {AbortSignal} [signal]
   */
  send(call, signal) {
    return send(call, { signal, credentials: this.needsToken ? "same-origin" : "omit" });
  }
}
