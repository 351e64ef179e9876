/** The report's tables: before and after, every expectation, and how the run was made. */

import { figures, records } from "#report/tables.js";
import { command, h } from "#shared/dom.js";
import { number, withUnit } from "#shared/figures.js";

/** @import { Report, ScenarioResult, VariantResult } from "#report/types" */

/** @param {Report["comparison"]} comparison */
export function beforeAndAfter(comparison) {
  if (!comparison) return [];
  const tables = comparison.tables.flatMap((table) => figures(table, 2));
  return [h("p.muted", comparison.caption), ...tables];
}

/** @param {Report["expectations"]} all */
export function expectations(all) {
  const rows = all.map(({ variant, figure, expected, measured, held }) => [
    outcome(held),
    variant,
    h("code", figure),
    expected,
    measured,
  ]);
  const headings = ["outcome", "variant", "figure", "expected", "measured"];
  return rows.length > 0 ? [records(headings, rows)] : [];
}

/** @param {ScenarioResult} result */
export function repeat({ command: line, machine, variants }) {
  const build = machine.optimized ? "release" : "debug";
  const cores = withUnit(machine.cores, machine.cores === 1 ? " core" : " cores");
  const hasEvents = variants.some((variant) => variant.events.length > 0);
  const rows = variants.map((variant) => [
    variant.name,
    server(variant),
    loads(variant),
    ...(hasEvents ? [events(variant)] : []),
  ]);
  return [
    command(line),
    ...(/<[A-Z_-]+>/.test(line) ? [h("p.muted", "Fill in each <PLACEHOLDER> first.")] : []),
    records(["variant", "server", "load", ...(hasEvents ? ["events"] : [])], rows),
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
  return h(
    "div",
    variant.loads.map(({ request, settings }) => h("div", h("code", request), `: ${settings}`)),
  );
}

/** @param {VariantResult} variant */
function events(variant) {
  return h(
    "div",
    variant.events.map(({ at_s, label }) => h("div", `${label} at ${number(at_s)}\u00a0s`)),
  );
}

/** @param {boolean | null} held */
function outcome(held) {
  if (held === null) return h("span.pill.warn", "not measured");
  return held ? h("span.pill.good", "held") : h("span.pill.bad", "failed");
}
