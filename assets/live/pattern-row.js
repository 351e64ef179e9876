/** One pattern's row: its client and the server on one time axis, its curl lines and its log. */

import { button, command, fill, h } from "#shared/dom.js";
import { number } from "#shared/figures.js";

/**
 * @import { Client } from "#live/client.js"
 * @import { Pattern } from "#live/patterns.js"
 * @import { Track } from "#live/track.js"
 */

const STRETCHES = ["request", "work", "silence"];
const MOST_TICKS = 7;

export class Row {
  /** @type {Client | undefined} */
  client;
  #sides = [new Side("client"), new Side("server")];
  #axis = h("div.axis");
  #tally = h("span.tally.muted");
  #commands = h("div.commands");
  #log = h("ol.log");
  #summary = h("summary");
  #course = h(
    "div.course",
    this.#sides.map((side) => side.element),
    h("div.side", this.#axis, this.#tally),
    h("details", this.#summary, this.#commands, this.#log),
  );
  #shown = { commands: "", tally: "", log: "" };

  /**
   * @param {Pattern} pattern
   * @param {(row: Row) => void} onSubmit
   */
  constructor(pattern, onSubmit) {
    this.pattern = pattern;
    const submit = button("button.press.submits", "Submit", () => onSubmit(this));
    submit.ariaLabel = `Submit: ${pattern.name}`;
    this.#course.hidden = true;
    const header = h("header", h("h3", pattern.name), h("p.muted", pattern.about));
    this.element = h("article.pattern", header, submit, this.#course);
  }

  /** @param {number} span the seconds that the axis stands for */
  draw(span) {
    const { client } = this;
    if (!client) return;
    this.#course.hidden = false;
    this.#sides[0].draw(client, span);
    this.#sides[1].draw(client.work, span);
    fill(this.#axis, ticks(span));

    const lines = log(client);
    this.#whenChanged("log", lines, () => {
      fill(this.#summary, h("b", "curl and log"), ` ${lines.at(-1)?.trim()}`);
      fill(
        this.#log,
        lines.map((line) => h("li", line)),
      );
    });
    const commands = [...client.commands];
    this.#whenChanged("commands", commands, () => fill(this.#commands, commands.map(command)));
    const { requests, resultUrl } = client;
    this.#whenChanged("tally", [requests, resultUrl], () => {
      const download = { href: resultUrl, download: "report.csv", target: "_blank" };
      const link = resultUrl ? [" · ", Object.assign(h("a", "CSV"), download)] : [];
      fill(this.#tally, requests === 1 ? "1 request" : `${requests} requests`, link);
    });
  }

  /**
   * What is drawn anew loses its focus and its selection.
   * @param {"commands" | "tally" | "log"} part
   * @param {unknown[]} content
   * @param {() => void} draw
   */
  #whenChanged(part, content, draw) {
    if (this.#shown[part] !== content.join("\n")) draw();
    this.#shown[part] = content.join("\n");
  }
}

class Side {
  #marks = h("div.track");
  #pill = h("span");

  /** @param {string} name */
  constructor(name) {
    this.element = h(`div.side.${name}`, h("span.muted", name), this.#marks, this.#pill);
  }

  /**
   * @param {Track} track
   * @param {number} span
   */
  draw(track, span) {
    const marks = track.entries.map(({ kind, from, to = track.elapsed() }) => {
      const mark = place(h(`i.${kind}`), from / span);
      if (STRETCHES.includes(kind)) mark.style.width = `${(100 * (to - from)) / span}%`;
      return mark;
    });
    fill(this.#marks, marks);
    const { text, tone } = track.status;
    this.element.dataset.tone = tone;
    this.#pill.className = `pill ${tone}`;
    if (this.#pill.textContent !== text) fill(this.#pill, text);
  }
}

/** @param {Client} client */
function log(client) {
  const sides = Object.entries({ client, server: client.work });
  return sides
    .flatMap(([side, { entries }]) => entries.map((entry) => ({ ...entry, side })))
    .sort((a, b) => a.from - b.from)
    .map(({ from, side, text }) => `${from.toFixed(2).padStart(6)} s  ${side}: ${text}`);
}

/** @param {number} span */
function ticks(span) {
  const power = 10 ** Math.floor(Math.log10(span / MOST_TICKS));
  const every = power * ([1, 2, 5].find((times) => times * power * MOST_TICKS >= span) ?? 10);
  return Array.from({ length: Math.floor(span / every) + 1 }, (_, n) =>
    place(h("span", `${number(n * every)}\u00a0s`), (n * every) / span),
  );
}

/**
 * @param {HTMLElement} element
 * @param {number} share of the axis
 */
function place(element, share) {
  element.style.left = `${100 * share}%`;
  return element;
}
