/** The figures of the variants that have been played, side by side. */

import { update } from "#shared/dom.js";
import { numbers } from "#shared/table.js";

/** @param {import("#live/types").Events["played"]} tables */
export function showPlayed({ summary, figures }) {
  update("summary", figures.columns.length > 0 ? [numbers(summary)] : []);
  update("figures", figures.groups.length > 0 ? [numbers(figures)] : []);
}
