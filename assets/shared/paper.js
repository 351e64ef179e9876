/**
 * Printing. A browser lays the page out for paper without running any script, so what a script has
 * sized would be cut off. The page therefore takes the paper's width just before that.
 */

addEventListener("beforeprint", () => document.documentElement.classList.add("paper"));
addEventListener("afterprint", () => document.documentElement.classList.remove("paper"));

/**
 * Calls `fit` whenever the element may have another size, on the screen or on paper.
 * @param {Element} element
 * @param {() => void} fit
 */
export function whenResized(element, fit) {
  new ResizeObserver(fit).observe(element);
  addEventListener("beforeprint", fit);
  addEventListener("afterprint", fit);
}
