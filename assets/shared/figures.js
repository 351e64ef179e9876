/** Figures as people read them, rounded as in the terminal's table. */

import { h } from "#shared/dom.js";

/** @import { Figure } from "#shared/types" */

/** @param {number} figure */
export function number(figure) {
  const size = Math.abs(figure);
  const maximumFractionDigits = size < 2 ? 2 : size < 99.95 ? 1 : 0;
  return figure.toLocaleString("en-US", { maximumFractionDigits });
}

/**
 * @param {Figure | undefined} figure
 * @param {string} unit
 */
export function withUnit(figure, unit) {
  return typeof figure === "number" ? number(figure) + unit : "n/a";
}

/** @param {number[]} figures */
export function sum(figures) {
  return figures.reduce((total, figure) => total + figure, 0);
}

/**
 * A big figure, for a `dl.tiles`.
 * @param {string} label
 * @param {string} figure
 */
export function tile(label, figure, alarming = false) {
  return h("div", h("dt", label), h(alarming ? "dd.alarming" : "dd", figure));
}
