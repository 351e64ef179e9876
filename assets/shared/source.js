/** A lesson's function, with the line that the probe named. */

import { h } from "#shared/dom.js";

/** @import { Figure, Source } from "#shared/types" */

const TOKENS = new RegExp(
  `(${[
    /\/\/.*/,
    /"(?:[^"\\]|\\.)*"/,
    /\b(?:async|await|else|fn|for|if|in|let|loop|match|move|mut|pub|return|while)\b/,
    /\b[A-Z]\w*/,
  ]
    .map((pattern) => pattern.source)
    .join("|")})`,
);

/**
 * @param {Source} source
 * @param {Figure} marked
 */
export function listing(source, marked) {
  const rows = source.lines.map((text, index) => {
    const line = source.first_line + index;
    const code = h("code", text.split(TOKENS).map(token));
    // A line that wraps goes on a little to the right of where it began.
    code.style.setProperty("--indent", `${text.search(/\S|$/) + 2}ch`);
    return h(line === marked ? "mark.row" : "div.row", h("span.gutter", String(line)), code);
  });
  return h("div.source", h("div.file", source.file), h("div.rows", rows));
}

/**
 * @param {string} text
 * @param {number} index odd for what `TOKENS` matched
 */
function token(text, index) {
  if (index % 2 === 0) return text;
  if (text.startsWith("//")) return h("span.comment", text);
  if (text.startsWith('"')) return h("span.string", text);
  return h(/^[A-Z]/.test(text) ? "span.type" : "span.keyword", text);
}
