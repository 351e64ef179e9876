/** The figures of the variants that have been played, side by side. */

import { byId } from "#shared/dom.js";
import { FittedTable } from "#shared/table.js";

export class Played {
  #tables = { summary: new FittedTable(), figures: new FittedTable() };

  constructor() {
    for (const [id, table] of Object.entries(this.#tables)) byId(id).append(table.element);
  }

  /** @param {import("#live/types").Events["played"]} tables */
  show({ summary, figures }) {
    byId("figures").hidden = figures.groups.length === 0;
    this.#tables.summary.show(summary);
    this.#tables.figures.show(figures);
  }
}
