/** Figures as the terminal has them, with every cell in sight at any width. */

import { fill, h } from "#shared/dom.js";
import { whenResized } from "#shared/paper.js";

/** @import { Table } from "#shared/types" */

/** Columns that do not fit go on in a table below, since paper cannot be scrolled. */
export class FittedTable {
  #content = h("div.parts");
  /** It has the content's width and no height, so `#fit` does not resize it. */
  #ruler = h("div");
  /** @type {Table} */
  #table = { columns: [], groups: [] };
  #together;
  element = h("div", this.#ruler, this.#content);

  /** @param {number} together columns that must stay side by side, such as before and after */
  constructor(together = 1) {
    this.#together = together;
    whenResized(this.#ruler, () => this.#fit());
  }

  /** @param {Table} table */
  show(table) {
    this.#table = table;
    this.#fit();
  }

  #fit() {
    const content = this.#content;
    const sets = this.#table.columns.length / this.#together;
    content.classList.remove("tight");
    for (let parts = 1; parts <= sets; parts++) {
      fill(content, split(this.#table, this.#together * Math.ceil(sets / parts)));
      if (content.scrollWidth <= content.clientWidth) return;
    }
    content.classList.add("tight");
  }
}

/** @param {string[]} headings */
export function head(headings) {
  const cells = headings.map((heading) => h("th", heading));
  return h("thead", h("tr", cells));
}

/**
 * @param {Table} table
 * @param {number} most columns in each part
 */
function split({ columns, groups }, most) {
  return Array.from({ length: Math.ceil(columns.length / most) }, (_, index) => {
    /** @type {<T>(cells: T[]) => T[]} */
    const part = (cells) => cells.slice(index * most, (index + 1) * most);
    const colSpan = part(columns).length + 1;
    const bodies = groups.map(([heading, rows]) =>
      h(
        "tbody",
        heading && h("tr.group", Object.assign(h("th", heading), { colSpan })),
        rows.map(({ label, cells }) =>
          h(
            "tr",
            h(label.startsWith(" ") ? "th.part" : "th", label),
            part(cells).map((cell) => h(cell.alarming ? "td.alarming" : "td", cell.text)),
          ),
        ),
      ),
    );
    return h("table.numbers", head(["", ...part(columns)]), bodies);
  });
}
