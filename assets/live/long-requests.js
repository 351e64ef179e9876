/** The second view: a row for each pattern, all on one time axis. */

import { Attempt } from "#live/attempt.js";
import { PATTERNS } from "#live/patterns.js";
import { button, byId, command, field, fill, h } from "#shared/dom.js";

/**
 * @import { Pattern, ReportSpec } from "#live/patterns.js"
 * @import { Catalogue } from "#live/types"
 */

const FRAME_MS = 100;

export class LongRequests {
  #lab = { server: "", needsToken: false };
  #form = /** @type {HTMLFormElement} */ (byId("report"));
  #rows = PATTERNS.map((pattern) => new Row(pattern, (row) => this.#submit([row])));
  #expectedS = 0;
  #timer = 0;

  constructor() {
    fill(
      byId("patterns"),
      this.#rows.map((row) => row.element),
    );
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit(this.#rows);
    });
  }

  /** @param {Catalogue} lab */
  offer({ subject_port, needs_token }) {
    this.#lab = { server: `http://${location.hostname}:${subject_port}`, needsToken: needs_token };
  }

  /** @param {Row[]} rows */
  #submit(rows) {
    if (!this.#form.reportValidity()) return;
    const [steps, stepMs] = ["steps", "step"].map((id) => field(id).valueAsNumber);
    /** @type {ReportSpec} */
    const report = { steps, step: `${stepMs}ms` };
    if (field("fails").checked) report.fail_at = Math.ceil(steps / 2);
    this.#expectedS = (steps * stepMs) / 1000;
    for (const row of rows) {
      row.attempt?.abandon();
      row.attempt = new Attempt(this.#lab);
      row.attempt.run(row.pattern, report);
    }
    clearTimeout(this.#timer);
    this.#draw();
  }

  #draw() {
    const attempts = this.#rows.flatMap((row) => row.attempt ?? []);
    const span = Math.max(1.2 * this.#expectedS, ...attempts.map(lastMoment));
    for (const row of this.#rows) row.draw(span);
    if (attempts.some((attempt) => !attempt.isOver)) {
      this.#timer = setTimeout(() => this.#draw(), FRAME_MS);
    }
  }
}

class Row {
  /** @type {Attempt | undefined} */
  attempt;
  #track = h("div.track");
  #state = h("div.state");
  #commands = h("div.commands");
  #log = h("ol.log");
  #summary = h("summary");
  #details = h("details", this.#summary, this.#log);
  #shown = { commands: "", state: "", log: "" };

  /**
   * @param {Pattern} pattern
   * @param {(row: Row) => void} onSubmit
   */
  constructor(pattern, onSubmit) {
    this.pattern = pattern;
    const submit = button("button.press", "Submit", () => onSubmit(this));
    submit.ariaLabel = `Submit: ${pattern.name}`;
    this.#details.hidden = true;
    this.element = h(
      "article.pattern",
      h("header", h("h3", pattern.name), h("p.muted", pattern.about)),
      submit,
      h("div.course", this.#track, this.#commands, this.#details),
      this.#state,
    );
  }

  /** @param {number} span the seconds that the track stands for */
  draw(span) {
    const { attempt } = this;
    if (!attempt) return;
    const marks = attempt.entries.map(({ kind, from, to = attempt.elapsed() }) => {
      const mark = h(`i.${kind}`);
      mark.style.left = `${(100 * from) / span}%`;
      if (kind === "request") mark.style.width = `${(100 * (to - from)) / span}%`;
      return mark;
    });
    fill(this.#track, marks);
    this.element.dataset.tone = attempt.status.tone;

    const lines = attempt.entries.map(
      ({ from, text }) => `${from.toFixed(2).padStart(6)} s  ${text}`,
    );
    this.#whenChanged("log", lines, () => {
      this.#details.hidden = false;
      fill(this.#summary, lines[lines.length - 1].trim());
      fill(
        this.#log,
        lines.map((line) => h("li", line)),
      );
    });
    const commands = [...attempt.commands];
    this.#whenChanged("commands", commands, () => fill(this.#commands, commands.map(command)));
    this.#whenChanged("state", [attempt.status.text, ...lines], () => {
      fill(this.#state, state(attempt));
    });
  }

  /**
   * What is drawn anew loses its focus and its selection.
   * @param {"commands" | "state" | "log"} part
   * @param {string[]} content
   * @param {() => void} draw
   */
  #whenChanged(part, content, draw) {
    if (this.#shown[part] !== content.join("\n")) draw();
    this.#shown[part] = content.join("\n");
  }
}

/** @param {Attempt} attempt */
function state({ status, progress, entries, resultUrl }) {
  const requests = entries.filter((entry) => entry.kind === "request").length;
  const bar = Object.assign(document.createElement("progress"), { value: progress });
  bar.ariaLabel = "Progress, as far as the client knows";
  const download = { href: resultUrl, download: "report.csv", target: "_blank" };
  return [
    h(`span.pill.${status.tone}`, status.text),
    bar,
    h(
      "span.muted",
      requests === 1 ? "1 request" : `${requests} requests`,
      resultUrl ? [" · ", Object.assign(h("a", "CSV"), download)] : [],
    ),
  ];
}

/** @param {Attempt} attempt */
function lastMoment(attempt) {
  return attempt.isOver ? (attempt.entries.at(-1)?.to ?? 0) : attempt.elapsed();
}
