/** What the probe finds, beside the handler's source. */

import { names } from "#live/choice.js";
import { byId, h, prose, update } from "#shared/dom.js";
import { advice, evidence, headline, stack } from "#shared/finding.js";
import { changes, listing } from "#shared/source.js";

/**
 * @import { Screen } from "#live/screen.js"
 * @import { Events, VariantOffer } from "#live/types"
 * @import { Figure, FindingView, Source } from "#shared/types"
 */

export class Diagnosis {
  /** @type {{ finding: FindingView, scenario: string, variant: string } | undefined} */
  #latest;

  /**
   * @param {Events["sample"]} reading
   * @param {Screen} screen
   * @param {VariantOffer | undefined} offer the variant on the screen, or else the one chosen
   */
  show({ findings: [finding, ...others], notes, limits }, { choice, past }, offer) {
    update("headline", finding ? found(finding) : nothingFound(past.failedPercent()));
    update("code", code(finding, offer?.source, Boolean(choice)));
    update("facts", finding ? [evidence(finding), advice(finding)] : []);
    update("change", offer ? change(offer, finding) : []);
    const [scenario, variant] = choice ? names(choice) : ["", ""];
    if (this.#latest?.scenario !== scenario) this.#latest = undefined;
    if (finding) this.#latest = { finding, scenario, variant };
    update("also", [
      ...(!finding && this.#latest ? [earlier(this.#latest.finding, this.#latest.variant)] : []),
      ...others.map((other) => h("div.other", found(other))),
      ...notes.map(({ summary }) => h("p.advice", h("b", "Worth a look: "), prose(summary))),
      ...limits.map((limit) => h("p.advice", prose(limit))),
    ]);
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
 * @param {string} variant empty if the load was not the page's
 */
function earlier(finding, variant) {
  const { source, line, kind } = finding;
  const when = variant ? `Earlier, in ${variant}` : "Earlier";
  const heading = h("p.label", h("b", when), h("span.pill", kind));
  return h("div.other.earlier", heading, headline(finding), source && listing(source, line));
}

/**
 * @param {VariantOffer} offer
 * @param {FindingView | undefined} finding may be in another lesson, under load from elsewhere
 */
function change({ fix, diff }, finding) {
  if (!diff || (finding?.source && finding.source.file !== diff.from_file)) return [];
  return [h("p.label", h("b", `What ${fix} changes`)), changes(diff)];
}

/** @param {Figure} failedPercent */
function nothingFound(failedPercent) {
  const text = failedPercent
    ? "Requests are failing, but the probe sees no starved thread."
    : "The probe sees no starved thread at this moment.";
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
 * @param {Source | null | undefined} source of the handler
 * @param {boolean} running
 */
function code(finding, source, running) {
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
