/** The report's tables: every figure, every expectation, and how the run was made. */

import { command, h } from "#shared/dom.js";
import { number, withUnit } from "#shared/figures.js";

/** @import { Report, ScenarioResult, Table, VariantResult } from "#report/types" */

/** @param {Table} table */
export function figures({ columns, groups }) {
  if (groups.length === 0) return [];
  const bodies = groups.map(([heading, rows]) =>
    h(
      "tbody",
      h(
        "tr.group",
        h("th", heading),
        columns.map(() => h("td")),
      ),
      rows.map(({ label, cells }) =>
        h(
          "tr",
          h(label.startsWith(" ") ? "th.part" : "th", label),
          cells.map((cell) => h(cell.alarming ? "td.alarming" : "td", cell.text)),
        ),
      ),
    ),
  );
  return [table("table.numbers", ["", ...columns], bodies)];
}

/** @param {Report["comparison"]} comparison */
export function beforeAndAfter(comparison) {
  if (!comparison) return [];
  return [h("p.muted", comparison.caption), ...comparison.tables.flatMap(figures)];
}

/** @param {ScenarioResult} result */
export function expectations({ variants }) {
  const rows = variants.flatMap((variant) =>
    variant.expectations.map(({ figure, expected, measured, held }) =>
      row(variant.name, h("code", figure), expected, describe(measured), outcome(held)),
    ),
  );
  const headings = ["variant", "figure", "expected", "measured", "outcome"];
  return rows.length > 0 ? [table("table", headings, [h("tbody", rows)])] : [];
}

/** @param {ScenarioResult} result */
export function repeat({ command: line, machine, variants }) {
  const build = machine.optimized ? "release" : "debug";
  const cores = withUnit(machine.cores, machine.cores === 1 ? " core" : " cores");
  const rows = variants.map((variant) =>
    row(
      variant.name,
      server(variant),
      h("div", loads(variant)),
      h(
        "div",
        variant.events.map(({ at_s, label }) => h("div", `${label} at ${number(at_s)}\u00a0s`)),
      ),
    ),
  );
  const events = variants.some((variant) => variant.events.length > 0) ? "events" : "";
  return [
    command(line),
    ...(/<[A-Z_-]+>/.test(line) ? [h("p.muted", "Fill in each <PLACEHOLDER> first.")] : []),
    table("table", ["variant", "server", "load", events], [h("tbody", rows)]),
    h(
      "p.muted",
      `starvelab ${machine.starvelab}, ${build} build, on ${machine.os} ${machine.arch} with ${cores}. `,
      "Latency runs from the moment a request was due. Unless a row says otherwise, it includes failures.",
    ),
  ];
}

/** @param {VariantResult} variant */
function server({ server_flags }) {
  return server_flags ? h("code", ["serve", ...server_flags].join(" ")) : "already running";
}

/** @param {VariantResult} variant */
function loads(variant) {
  return variant.loads.map(({ request, settings }) =>
    h("div", h("code", request), `: ${settings}`),
  );
}

/** @param {unknown} measured */
function describe(measured) {
  if (typeof measured === "number") return number(measured);
  return typeof measured === "string"
    ? measured
    : measured === null
      ? "n/a"
      : JSON.stringify(measured);
}

/** @param {boolean | null} held */
function outcome(held) {
  if (held === null) return h("span.pill.warn", "not measured");
  return held ? h("span.pill.good", "held") : h("span.pill.bad", "failed");
}

/** @param {(string | HTMLElement)[]} cells */
function row(...cells) {
  return h(
    "tr",
    cells.map((cell) => h("td", cell)),
  );
}

/**
 * @param {string} selector
 * @param {string[]} headings
 * @param {HTMLElement[]} bodies
 */
function table(selector, headings, bodies) {
  const cells = headings.map((heading) => h("th", heading));
  return h("div.card.scrolls", h(selector, h("thead", h("tr", cells)), bodies));
}
