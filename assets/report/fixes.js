/** Each fix as the lines that it changes. */

import { h } from "#shared/dom.js";
import { changes } from "#shared/source.js";

/** @param {import("#report/types").Report["fixes"]} all */
export function fixes(all) {
  const cards = all.map(({ fault, fix, diff }) => {
    const names = h("span", "From ", h("code", fault), " to ", h("code", fix));
    return h("article.card.finding", h("p.label", names), changes(diff));
  });
  return cards.length > 0 ? [h("div.fixes", cards)] : [];
}
