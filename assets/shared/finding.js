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

/**
 * The frame that the finding names, and its callers.
 * @param {FindingView} finding
 * @param {number} [most] frames
 */
export function stack({ stack, location }, most) {
  const named = stack.findIndex(([, place]) => place && place === location);
  const frames = stack
    .slice(Math.max(named, 0))
    .slice(0, most)
    .map(([name, place], index) =>
      h(index === 0 && named >= 0 ? "li.named" : "li", name, h("span", place)),
    );
  return frames.length > 0 && h("ol.stack", frames);
}
