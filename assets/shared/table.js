/** Figures as the terminal has them: groups of labelled rows. */

import { h } from "#shared/dom.js";

/** @param {import("#shared/types").Table} table */
export function numbers({ columns, groups }) {
  const bodies = groups.map(([heading, rows]) =>
    h(
      "tbody",
      heading && h("tr.group", Object.assign(h("th", heading), { colSpan: columns.length + 1 })),
      rows.map(({ label, cells }) =>
        h(
          "tr",
          h(label.startsWith(" ") ? "th.part" : "th", label),
          cells.map((cell) => h(cell.alarming ? "td.alarming" : "td", cell.text)),
        ),
      ),
    ),
  );
  return h("table.numbers", head(["", ...columns]), bodies);
}

/** @param {string[]} headings */
export function head(headings) {
  const cells = headings.map((heading) => h("th", heading));
  return h("thead", h("tr", cells));
}
