/** Tables that show every cell at any width, since paper cannot be scrolled. */

import { fill, h } from "#shared/dom.js";
import { whenResized } from "#shared/paper.js";
import { head, numbers } from "#shared/table.js";

/** @import { Table } from "#shared/types" */

/**
 * Figures, with a column for each variant. Columns that do not fit go on in a table below.
 * @param {Table} table
 * @param {number} [together] columns that must stay side by side, such as before and after
 */
export function figures(table, together = 1) {
  if (table.groups.length === 0) return [];
  const content = h("div.parts", split(table, table.columns.length));
  // It has the content's width and no height, so `fit` does not resize it.
  const ruler = h("div");
  const sets = table.columns.length / together;
  whenResized(ruler, () => {
    content.classList.remove("tight");
    for (let parts = 1; parts <= sets; parts++) {
      fill(content, split(table, together * Math.ceil(sets / parts)));
      if (content.scrollWidth <= content.clientWidth) return;
    }
    content.classList.add("tight");
  });
  return [h("div.card.table", ruler, content)];
}

/**
 * Rows of words. In a narrow window each becomes a block, with the heading beside each cell.
 * @param {string[]} headings
 * @param {(string | HTMLElement)[][]} rows
 */
export function records(headings, rows) {
  const cell = (/** @type {string | HTMLElement} */ content, /** @type {number} */ column) => {
    const element = h("td", content);
    element.dataset.heading = headings[column];
    return element;
  };
  const body = rows.map((cells) => h("tr", cells.map(cell)));
  return h("div.card.table", h("table.records", head(headings), h("tbody", body)));
}

/**
 * @param {Table} table
 * @param {number} most columns in each part
 */
function split({ columns, groups }, most) {
  return Array.from({ length: Math.ceil(columns.length / most) }, (_, index) => {
    /** @type {<T>(cells: T[]) => T[]} */
    const part = (cells) => cells.slice(index * most, (index + 1) * most);
    return numbers({
      columns: part(columns),
      groups: groups.map(([heading, rows]) => [
        heading,
        rows.map(({ label, cells }) => ({ label, cells: part(cells) })),
      ]),
    });
  });
}
