/**
 * Plays bundled scenarios on the live page of a default lab, and holds what the page shows against
 * what their files expect. LESSONS=all plays every variant, and LESSONS="convoy hash" those two.
 */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { open, sees, startLab } from "./support.js";

const ONE_OF_EACH_KIND = [
  ["fanout-errors", "detached", "tied"], // ends by itself, and has metrics of its own
  ["abandoned-work", "unbounded"], // needs flags
  ["dotnet-incident", "async"], // needs the other executor, and goes on until it is stopped
  ["restart", "fire-and-forget"], // kills its server, and receives webhooks
];
/** A steady load goes on for minutes, and is stopped once it has shown this much. */
const STEADY_S = process.env.LESSONS ? 9 : 3;

test("each variant shows what its scenario expects, beside the others", async (t) => {
  const lab = await startLab(t);
  const { page, errors } = await open(t, lab.url);
  for (const [scenario, ...named] of lessons()) {
    const variants = variantsOf(scenario).filter(([name]) => !named[0] || named.includes(name));
    await page.getByLabel("Scenario").selectOption(scenario);
    for (const [variant, expectations] of variants) {
      await t.test(`${scenario}: ${variant}`, async () => {
        const isWhole = await play(page, scenario, variant);
        const figures = await figuresOf(page, variant);
        assert.match(figures["server/CPU, of one core"], /\d%/);
        assert.ok(await page.locator("#trouble").isHidden());
        for (const [path, expected] of expectations) check(figures, path, expected, isWhole);
      });
    }
    assert.equal(
      await page.locator("#charts .chart:visible", { hasText: "calls failed" }).count(),
      Number(scenario === "fanout-errors"),
      "only its own charts show",
    );
    const names = variants.map(([name]) => name);
    assert.deepEqual(
      await page.locator("#summary table:first-child tbody th").allTextContents(),
      names,
    );
  }
  assert.deepEqual(errors, []);
  const metrics = await (await fetch(`${lab.url}metrics`)).text();
  assert.doesNotMatch(metrics, /^starvelab_http_requests_total/m, "the first lab had no request");
});

function lessons() {
  const { LESSONS } = process.env;
  if (!LESSONS) return ONE_OF_EACH_KIND;
  const all = readdirSync("scenarios").map((file) => file.replace(".toml", ""));
  return (LESSONS === "all" ? all : LESSONS.split(" ")).map((name) => [name]);
}

/** Each variant's name, and its `expect.PATH = VALUE` lines. */
function variantsOf(scenario) {
  const [, ...tables] = readFileSync(`scenarios/${scenario}.toml`, "utf8").split("[[variant]]");
  return tables.map((table) => [
    table.match(/^name = "(.*)"/m)[1],
    [...table.matchAll(/^expect\.(\S+) = (.*)/gm)].map((line) => line.slice(1)),
  ]);
}

/** Gives whether the variant played to its end. */
async function play(page, scenario, variant) {
  const startsAtOnce = (await page.locator("#caption .pill").textContent()) === "ended";
  await page.getByRole("radio", { name: variant, exact: true }).click();
  if (!startsAtOnce) await page.locator("#start").click();
  await sees(page, "#caption", `playing${variant} of ${scenario}`);
  const isSteady = Number.parseInt(await page.locator("#time-left").textContent(), 10) > 60;
  if (isSteady) {
    await page.waitForFunction(
      (seconds) =>
        Number.parseInt(document.querySelector("#summary tr:last-child td")?.textContent, 10) >=
        seconds,
      STEADY_S,
    );
    await page.locator("#stop").click();
  }
  await sees(page, "#caption", `ended${variant} of ${scenario}`);
  await page.locator(".played", { hasText: "…" }).first().waitFor({ state: "detached" });
  return !isSteady;
}

/** The variant's cells, by "GROUP/ROW", and its diagnosis. */
function figuresOf(page, variant) {
  return page.evaluate((variant) => {
    const figures = {};
    for (const table of document.querySelectorAll("#figures table")) {
      const column = [...table.rows[0].cells].findIndex((cell) => cell.textContent === variant);
      for (const [group, ...rows] of [...table.tBodies].map((body) => body.rows)) {
        for (const { cells } of column > 0 ? rows : []) {
          const label = `${group.textContent}/${cells[0].textContent.trim()}`;
          figures[label] = cells[column].textContent;
        }
      }
    }
    const rows = [...document.querySelectorAll("#summary tbody tr")];
    const row = rows.findLast(({ cells }) => cells[0].textContent === variant);
    return { ...figures, diagnosis: row.lastChild.textContent };
  }, variant);
}

/** Counts hold only for a variant that played to its end. What has no row is left to `run`. */
function check(figures, path, expected, isWhole) {
  if (path === "diagnosis") {
    const kind = expected.match(/"(.*?)"/)[1];
    return assert.ok(
      figures.diagnosis.includes(kind === "none" ? "no findings" : kind),
      figures.diagnosis,
    );
  }
  const [load, ...rest] = path.split(".");
  const words = (name) => name.replaceAll("_", " ");
  const isShare =
    rest.at(-1) === "failed_percent" || (rest.at(-1) === "failed" && expected === "0");
  let shown;
  if (isShare) shown = figures[`${load}/${words(["failed", ...rest.slice(0, -1)].join(" "))}`];
  else if (!isWhole) return;
  else if (rest[0] === "jobs") shown = figures[`${load}/jobs ${rest[1]}`];
  else if (rest[0] === "failures") shown = figures[`${load}/${words(rest[1])}`];
  else if (rest[1] === "increase") shown = figures[`server/${words(rest[0])}`];
  if (shown === undefined && !isShare) return;

  const figure = Number.parseFloat(shown.replaceAll(",", ""));
  for (const [, sign, text] of expected.matchAll(/([<>]=?)? ?([\d.]+)/g)) {
    const bound = Number(text);
    const holds = {
      "<": figure < bound,
      "<=": figure <= bound,
      ">": figure > bound,
      ">=": figure >= bound,
    };
    assert.ok(sign ? holds[sign] : figure === bound, `${path} is ${shown}, and not ${expected}`);
  }
}
