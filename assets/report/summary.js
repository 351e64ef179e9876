/** The report in words: the verdict, the conclusions and the diagnosis. */

import { h, prose } from "#shared/dom.js";
import { advice, evidence, headline, stack } from "#shared/finding.js";
import { listing } from "#shared/source.js";

/** @import { Report } from "#report/types" */

const FRAMES_IN_SUMMARY = 3;
const ABOUT_THE_PROBE = "The probe is a library in the server that samples its threads.";
const FROM_OUTSIDE = "The server's threads were sampled from outside, with no probe.";

/** @param {Report} report */
export function verdict({ result: { valid, passed, verdict }, expectations: all }) {
  if (!valid) return h("span.pill.warn", "This run has no verdict");
  const pill = `pill.${passed ? "good" : "bad"}`;
  if (all.length === 0) {
    return verdict && h(`span.${pill}`, `${passed ? "Passed" : "Failed"}: ${verdict}`);
  }
  const held = all.length === 1 ? "The expectation held" : `All ${all.length} expectations held`;
  return Object.assign(h(`a.${pill}`, passed ? held : howManyFailed(all)), {
    href: "#expectations",
  });
}

/**
 * Each expectation that failed. Without this, the lesson's title would read as the result.
 * @param {Report} report
 */
export function missed({ result, cards, expectations }) {
  const items = result.variants.flatMap(({ name }, index) =>
    cards[index].missed.map((text) => h("li", name !== "default" && h("b", `${name}: `), text)),
  );
  const heading = `This run did not go as expected: ${howManyFailed(expectations)}`;
  return items.length > 0 && h("div.missed", h("h2", heading), h("ul", items));
}

/** @param {Report["expectations"]} all */
function howManyFailed(all) {
  const failed = all.filter((expectation) => expectation.held === false).length;
  return `${failed} of ${all.length} ${all.length === 1 ? "expectation" : "expectations"} failed`;
}

/** @param {Report} report */
export function summary(report) {
  const { title, errors, warnings, conclusions, what_to_do, lesson } = report.result;
  const words = h(
    "div.words",
    h("h1", title),
    report.about && h("p.about", report.about),
    [...errors, ...warnings].map((text) => h("p.notice", prose(text))),
    conclusions.map((sentence) => h("p.conclusion", prose(sentence))),
    what_to_do && h("p.conclusion", h("b", "What to do: "), prose(what_to_do)),
  );
  // A check's first steps may have a finding that did no harm yet.
  const all = everyFinding(report);
  const first = all.find(({ tone }) => tone === "bad") ?? all[0];
  const why = lesson.split("\n\n").flatMap((text) => (text ? h("p.lesson", prose(text)) : []));
  if (!first) return [words, why.length > 0 && h("aside.card", h("b", "Why"), why)];
  words.append(...why);
  const { finding } = first;
  const code = finding.source
    ? listing(finding.source, finding.line)
    : stack(finding, FRAMES_IN_SUMMARY);
  return [words, h("aside.card.finding", label(first), headline(finding), code, advice(finding))];
}

/** @param {Report} report */
export function diagnosis(report) {
  const cards = everyFinding(report).map((found, index) => {
    const { finding } = found;
    // The summary has shown the first one's source.
    const code = index > 0 && finding.source && listing(finding.source, finding.line);
    const facts = h("div", label(found), headline(finding), evidence(finding), advice(finding));
    return h("article.card.finding", facts, h("div", code, stack(finding)));
  });
  const parts = [...cards, ...report.not_found.map((text) => h("p", prose(text)))];
  const isOutside = report.result.variants.some((variant) => variant.from_outside);
  const about = isOutside ? FROM_OUTSIDE : ABOUT_THE_PROBE;
  return parts.length > 0 ? [h("p.muted", about), ...parts] : [];
}

/** @param {Report} report */
function everyFinding({ result, findings, cards }) {
  return result.variants.flatMap(({ name }, index) =>
    findings[index].map((finding) => ({ variant: name, tone: cards[index].tone, finding })),
  );
}

/** @param {ReturnType<typeof everyFinding>[number]} found */
function label({ variant, finding }) {
  return h("p.label", h("span.pill.bad", finding.kind), h("span", "during ", h("code", variant)));
}
