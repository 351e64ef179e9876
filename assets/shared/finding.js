/** The parts of a finding of the probe. */

import { h, prose } from "#shared/dom.js";

/** @import { FindingView } from "#shared/types" */

/**
 * What happens, and where.
 * @param {FindingView} finding
 */
export function headline({ headline, location }) {
  return h("p.headline", prose(headline), location && [" at ", h("code.location", location)]);
}

/** @param {FindingView} finding */
export function evidence(finding) {
  return h(
    "ul.evidence",
    finding.evidence.map((line) => h("li", prose(line))),
  );
}

/** @param {FindingView} finding */
export function advice(finding) {
  return h("p.advice", h("b", "Fix: "), prose(finding.advice));
}

/** @param {FindingView} finding */
export function stack(finding) {
  const frames = finding.stack.map(([name, location]) => h("li", name, h("span", location)));
  return frames.length > 0 && h("ol.stack", frames);
}
