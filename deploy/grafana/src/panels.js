// The three kinds of panel in use, typed by Grafana's own schema.

import * as schema from "../../../tools/js/grafana-schema.js";

/** @import * as Stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen" */
/** @import * as Table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen" */
/** @import * as Graph from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen" */

/** @typedef {"short" | "s" | "bytes" | "percentunit" | "reqps" | "ops"} Unit */
/** @typedef {"green" | "yellow" | "orange" | "red" | "blue" | "purple" | "text"} Color */

/**
 * @typedef {object} Common
 * @property {string} title
 * @property {string} description
 * @property {Unit} unit
 * @property {string} [empty] what to say in place of "No data"
 */

export const DATASOURCE = { type: "prometheus", uid: "$datasource" };

/**
 * @param {Common & {
 *   lines: Record<string, string>,
 *   colors?: Record<string, Color>,
 *   stacked?: boolean,
 *   atLeast?: number,
 * }} graph `lines` maps each legend to its query, and `atLeast` keeps the axis from magnifying noise
 * @returns {schema.Panel}
 */
export function graph({ title, description, unit, empty, lines, colors = {}, stacked, atLeast }) {
  /** @satisfies {Graph.Options} */
  const options = {
    legend: {
      showLegend: true,
      displayMode: schema.LegendDisplayMode.List,
      placement: "bottom",
      calcs: [],
    },
    tooltip: { mode: schema.TooltipDisplayMode.Multi, sort: schema.SortOrder.Descending },
  };
  /** @satisfies {Graph.FieldConfig} */
  const custom = {
    drawStyle: schema.GraphDrawStyle.Line,
    lineWidth: 2,
    fillOpacity: stacked ? 60 : 10,
    showPoints: schema.VisibilityMode.Never,
    stacking: { mode: stacked ? schema.StackingMode.Normal : schema.StackingMode.None, group: "A" },
    axisSoftMax: atLeast,
  };
  const color = { mode: schema.FieldColorModeId.PaletteClassic };
  return {
    type: "timeseries",
    title,
    description,
    datasource: DATASOURCE,
    targets: Object.entries(lines).map(([legendFormat, expr], index) => ({
      refId: String.fromCharCode(65 + index),
      expr,
      legendFormat,
      range: true,
    })),
    options,
    fieldConfig: {
      defaults: { unit, min: 0, noValue: empty, color, custom },
      overrides: Object.entries(colors).map(([name, fixedColor]) => ({
        matcher: { id: "byName", options: name },
        properties: [{ id: "color", value: fixed(fixedColor) }],
      })),
    },
  };
}

/**
 * A figure of this moment, green until it reaches `redFrom`.
 * @param {Common & {query: string, redFrom?: number}} stat
 * @returns {schema.Panel}
 */
export function stat({ title, description, unit, empty = "n/a", query, redFrom }) {
  /** @satisfies {Stat.Options} */
  const options = {
    reduceOptions: { calcs: ["lastNotNull"], values: false },
    orientation: schema.VizOrientation.Auto,
    colorMode: schema.BigValueColorMode.Background,
    graphMode: schema.BigValueGraphMode.None,
    justifyMode: schema.BigValueJustifyMode.Center,
    textMode: schema.BigValueTextMode.Value,
    wideLayout: true,
    showPercentChange: false,
    percentChangeColorMode: schema.PercentChangeColorMode.Standard,
  };
  // The base colour is also that of a missing value, which must not look healthy.
  const steps = [
    { value: null, color: "transparent" },
    { value: 0, color: redFrom === undefined ? "blue" : "green" },
    ...(redFrom === undefined ? [] : [{ value: redFrom, color: "red" }]),
  ];
  return {
    type: "stat",
    title,
    description,
    datasource: DATASOURCE,
    // The comparison drops the NaN of 0 / 0.
    targets: [{ refId: "A", expr: `(${query}) >= 0`, instant: true, range: false }],
    options,
    fieldConfig: {
      defaults: {
        unit,
        noValue: empty,
        color: { mode: schema.FieldColorModeId.Thresholds },
        thresholds: { mode: schema.ThresholdsMode.Absolute, steps },
      },
      overrides: [],
    },
  };
}

/**
 * A row for each series, the largest value first.
 * @param {Common & {query: string, labels: Record<string, string>, value: string}} table
 *   `labels` maps each label to its heading, and `value` heads the last column
 * @returns {schema.Panel}
 */
export function table({ title, description, unit, empty, query, labels, value }) {
  /** @satisfies {Table.Options} */
  const options = { frameIndex: 0, showHeader: true, sortBy: [{ displayName: value, desc: true }] };
  const headings = { ...labels, Value: value };
  const organize = {
    excludeByName: { Time: true },
    indexByName: Object.fromEntries(Object.keys(headings).map((name, index) => [name, index])),
    renameByName: headings,
  };
  return {
    type: "table",
    title,
    description,
    datasource: DATASOURCE,
    targets: [{ refId: "A", expr: query, format: "table", instant: true, range: false }],
    transformations: [{ id: "organize", options: organize }],
    options,
    fieldConfig: {
      defaults: { unit, noValue: empty },
      // `noValue` also fills a cell whose label is missing.
      overrides: [
        {
          matcher: { id: "byType", options: "string" },
          properties: [{ id: "noValue", value: "n/a" }],
        },
      ],
    },
  };
}

/**
 * @param {Color} fixedColor
 * @returns {schema.FieldColor}
 */
function fixed(fixedColor) {
  return { mode: schema.FieldColorModeId.Fixed, fixedColor };
}
