/** The findings, what was watched, and what could not be. */

import { byId, fill, h, prose, update } from "#shared/dom.js";
import { advice, evidence, headline, stack } from "#shared/finding.js";
import { listing } from "#shared/source.js";

/**
 * @import { Report } from "#diagnose/types"
 * @import { FindingView } from "#shared/types"
 */

const MOST_FRAMES = 6;

/** @param {Report} report */
export function showReport(report) {
  const process = `${report.name} · process ${report.pid}`;
  document.title = `${process} · starvelab`;
  const at = report.at?.replace("T", " ").replace("Z", " UTC");
  fill(byId("process"), process, at && ` · ${at}`);

  update("findings", report.findings.length > 0 ? report.findings.map(found) : [none(report)]);
  const notes = [
    note("Worth a look", report.notes),
    note("Ended earlier", report.earlier ?? []),
    note("Watched", report.observed),
    note("Threads", report.threads),
    note("Not seen", report.limits),
  ];
  update("notes", notes.flat());
}

/** @param {FindingView} finding */
function found(finding) {
  const { source, kind, line } = finding;
  const label = h("p.label", h("span.pill.bad", kind));
  const facts = h("div", label, headline(finding), evidence(finding), advice(finding));
  const about = source?.about && h("p.advice", source.about);
  const code = h("div", source && listing(source, line), about, stack(finding, MOST_FRAMES));
  return h("article.card.finding.ill", facts, code);
}

/** @param {Report} report */
function none({ verdict, without_findings }) {
  const pill =
    verdict === "cannot-judge" ? h("span.pill.warn", "not judged") : h("span.pill", "no findings");
  const words = h("div", h("p.label", pill), h("p.headline", without_findings));
  return h("article.card.finding", words);
}

/**
 * @param {string} heading
 * @param {string[]} sentences without any, the note is left out
 */
function note(heading, sentences) {
  const items = sentences.map((sentence) => h("li", prose(sentence)));
  return items.length > 0 ? [h("div.card", h("h2", heading), h("ul", items))] : [];
}
