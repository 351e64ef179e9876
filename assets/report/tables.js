/** Tables that show every cell at any width, since paper cannot be scrolled. */

import { h } from "#shared/dom.js";
import { FittedTable, head } from "#shared/table.js";

/** @import { Table } from "#shared/types" */

/**
 * Figures, with a column for each variant. Columns that do not fit go on in a table below.
 * @param {Table} table
 * @param {number} [together] columns that must stay side by side, such as before and after
 */
export function figures(table, together = 1) {
  if (table.groups.length === 0) return [];
  const fitted = new FittedTable(together);
  fitted.show(table);
  return [h("div.card.table", fitted.element)];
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
