/** A lesson's function, with the line that the probe named, or beside its fix. */

import { h } from "#shared/dom.js";

/** @import { Diff, Figure, Source } from "#shared/types" */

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
    return row(line === marked ? "mark" : "div", String(line), text);
  });
  return h("div.source", h("div.file", source.file), h("div.rows", rows));
}

/**
 * The body of a faulty handler, with the lines that its fix takes out and puts in.
 * @param {Diff} diff
 */
export function changes({ from_file, to_file, lines }) {
  const tags = { "-": "del", "+": "ins", " ": "div" };
  const rows = lines.map(([sign, text]) => row(tags[sign], sign, text));
  const files = from_file === to_file ? from_file : `${from_file} → ${to_file}`;
  return h("div.source.diff", h("div.file", files), h("div.rows", rows));
}

/**
 * @param {string} tag
 * @param {string} gutter
 * @param {string} text
 */
function row(tag, gutter, text) {
  const code = h("code", text.split(TOKENS).map(token));
  // A line that wraps goes on a little to the right of where it began.
  code.style.setProperty("--indent", `${text.search(/\S|$/) + 2}ch`);
  return h(`${tag}.row`, h("span.gutter", gutter), code);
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
