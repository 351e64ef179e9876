/** What the probe finds, beside the handler's source. */

import { byId, h, prose, update } from "#shared/dom.js";
import { advice, evidence, headline, stack } from "#shared/finding.js";
import { listing } from "#shared/source.js";

/**
 * @import { Controls } from "#live/controls.js"
 * @import { Figure, FindingView, Source } from "#shared/types"
 */

export class Diagnosis {
  /** @type {FindingView | undefined} */
  #latest;
  #controls;

  /** @param {Controls} controls */
  constructor(controls) {
    this.#controls = controls;
    byId("fix").addEventListener("click", () => {
      const fix = controls.fix();
      if (fix) controls.switchTo(fix);
      // This button is about to go, and the keyboard focus should not go with it.
      byId("start").focus({ preventScroll: true });
    });
  }

  /**
   * @param {FindingView[]} findings
   * @param {string[]} limits what the probe cannot see here
   * @param {Figure} failedPercent null without traffic
   */
  show([finding, ...others], limits, failedPercent) {
    update("headline", finding ? found(finding) : nothingFound(failedPercent));
    update("code", code(finding, this.#controls.handler()));
    update("facts", finding ? [evidence(finding), advice(finding)] : []);
    this.#latest = finding ?? this.#latest;
    update("also", [
      ...(!finding && this.#latest ? [earlier(this.#latest)] : []),
      ...others.map((other) => h("div.other", found(other))),
      ...limits.map((limit) => h("p.advice", prose(limit))),
    ]);
    const fix = finding || failedPercent ? this.#controls.fix() : undefined;
    byId("fix").hidden = !fix;
    update("fix", [h("span", `Switch to ${fix}`)]);
    byId("diagnosis").classList.toggle("ill", Boolean(finding));
  }
}

/** @param {FindingView} finding */
function found(finding) {
  return [label("bad", finding.kind), headline(finding)];
}

/**
 * The fault that has ended stays on the page, to be compared with the code that runs now.
 * @param {FindingView} finding
 */
function earlier(finding) {
  const { source, line, kind } = finding;
  const heading = h("p.label", h("b", "Earlier"), h("span.pill", kind));
  return h("div.other.earlier", heading, headline(finding), source && listing(source, line));
}

/** @param {Figure} failedPercent */
function nothingFound(failedPercent) {
  const text = failedPercent
    ? "Requests are failing, but the probe sees no starved thread."
    : "The probe sees no starved thread right now.";
  return [label(failedPercent ? "warn" : "good", "no findings"), h("p.headline", text)];
}

/**
 * @param {string} tone
 * @param {string} text
 */
function label(tone, text) {
  return h("p.label", h("b", "Diagnosis"), h(`span.pill.${tone}`, text));
}

/**
 * @param {FindingView | undefined} finding
 * @param {ReturnType<Controls["handler"]>} handler
 */
function code(finding, { source, running }) {
  if (finding?.source) return explained(finding.source, finding.line);
  if (running && source) return explained(source, null);
  if (finding) return [stack(finding)].filter((frames) => frames !== false);
  const hint =
    "Press Start to put this handler under load, or send load of your own with curl or k6. " +
    "The probe marks the line at which workers are stuck.";
  return source ? [listing(source, null), h("p.advice", hint)] : [];
}

/**
 * @param {Source} source
 * @param {Figure} marked
 */
function explained(source, marked) {
  return [listing(source, marked), h("p.advice", prose(source.about))];
}
