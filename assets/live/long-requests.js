/** The second view: a row for each pattern, all on one time axis. */

import { Client } from "#live/client.js";
import { Distortions } from "#live/distortions.js";
import { explain } from "#live/http.js";
import { Lab } from "#live/labs.js";
import { Row } from "#live/pattern-row.js";
import { PATTERNS } from "#live/patterns.js";
import { sleep } from "#live/track.js";
import { Work, watch } from "#live/work.js";
import { byId, field, fill } from "#shared/dom.js";
import { number } from "#shared/figures.js";

/**
 * @import { ReportSpec } from "#live/patterns.js"
 * @import { Catalogue } from "#live/types"
 */

const FRAME_MS = 100;
/** Long enough for each client to find the lab gone. */
const DOWN_FOR_MS = 1500;

export class LongRequests {
  distortions = new Distortions();
  /** Missing while the page is not connected. @type {Lab | undefined} */
  #lab;
  #form = /** @type {HTMLFormElement} */ (byId("report"));
  #rows = PATTERNS.map((pattern) => new Row(pattern, (row) => this.#submitHere([row])));
  #isCrashing = false;
  #expectedS = 0;
  #timer = 0;

  constructor() {
    fill(
      byId("patterns"),
      this.#rows.map((row) => row.element),
    );
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submitHere(this.#rows);
    });
    byId("crash").addEventListener("click", () => this.#crash());
    this.#enableButtons();
  }

  /** @param {Catalogue} [lab] none when the connection is lost */
  offer(lab) {
    const server = `http://${location.hostname}:${lab?.subject_port}`;
    this.#lab = lab && new Lab(server, location.origin, lab.needs_token);
    this.#enableButtons();
  }

  #enableButtons() {
    for (const button of document.querySelectorAll(".submits")) {
      button.toggleAttribute("disabled", !this.#lab || this.#isCrashing);
    }
  }

  /** @param {Row[]} rows */
  #submitHere(rows) {
    if (!this.#lab || !this.#form.reportValidity()) return;
    if (rows === this.#rows) tell();
    this.#submit(rows, this.#lab, readForm());
  }

  /** Submits all to a scratch lab, and kills that while they are being worked on. */
  async #crash() {
    if (!this.#lab || !this.#form.reportValidity()) return;
    const settings = readForm();
    this.#isCrashing = true;
    this.#enableButtons();
    try {
      tell("Starting a scratch lab. This lab and its jobs are not touched.");
      const scratch = await this.#lab.startScratch();
      const [client] = this.#submit(this.#rows, scratch, settings);
      const now = () => `${number(client.elapsed())} s`;
      tell("The reports are running on a scratch lab.");
      await sleep((1000 * settings.shortestS) / 2);
      await scratch.post("/kill");
      const killed = `The scratch lab was killed with kill -9 at ${now()}`;
      tell(`${killed}.`);
      await sleep(DOWN_FOR_MS);
      await scratch.post("/restart");
      tell(`${killed}, and was serving again at ${now()}.`);
    } catch (error) {
      tell(`The crash could not be played: ${explain(error)}.`);
    }
    this.#isCrashing = false;
    this.#enableButtons();
  }

  /**
   * @param {Row[]} rows
   * @param {Lab} lab
   * @param {ReturnType<typeof readForm>} settings
   */
  #submit(rows, lab, { report, shortestS }) {
    this.#expectedS = shortestS;
    const clients = rows.map((row) => {
      row.client?.abandon();
      row.client = new Client(lab, new Work(report.steps, shortestS));
      row.client.run(row.pattern, report);
      return row.client;
    });
    watch(
      lab,
      clients.map((client) => client.work),
    );
    clearTimeout(this.#timer);
    this.#draw();
    return clients;
  }

  #draw() {
    const tracks = this.#rows.flatMap(({ client }) => (client ? [client, client.work] : []));
    const span = Math.max(1.2 * this.#expectedS, ...tracks.map((track) => track.lastMoment()));
    for (const row of this.#rows) row.draw(span);
    if (tracks.some((track) => !track.isOver)) {
      this.#timer = setTimeout(() => this.#draw(), FRAME_MS);
    }
  }
}

function readForm() {
  const [steps, stepMs] = ["steps", "step"].map((id) => field(id).valueAsNumber);
  /** @type {ReportSpec} */
  const report = { steps, step: `${stepMs}ms` };
  if (field("fails").checked) report.fail_at = Math.ceil(steps / 2);
  return { report, shortestS: ((report.fail_at ?? steps) * stepMs) / 1000 };
}

/** @param {string} [news] of the scratch lab */
function tell(news) {
  fill(byId("crash-news"), news);
}
