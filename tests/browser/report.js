import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertContrast, assertNothingCropped } from "./legibility.js";
import { assertFitsAPhone, open, STARVELAB, scratchFolder, sees, startLab } from "./support.js";

const MARKUP = "</script><img src=x onerror=alert(1)> & <b>é";

const LOAD = `
[[load]]
name = "orders"
url = "/orders/{style}/1"
rate = 50
duration = "3s"
timeout = "1s"
`;

function openReport(t, scenario, flags = []) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "mine.toml"), scenario);
  return openReportOf(t, ["run", "mine.toml", ...flags], cwd);
}

async function openReportOf(t, command, cwd = scratchFolder()) {
  const run = spawnSync(STARVELAB, [...command, "--out", "."], { cwd });
  assert.match(run.stdout.toString(), /report\.html/, run.stderr.toString());
  const file = join(cwd, "report.html");
  const opened = await open(t, pathToFileURL(file).href, { offline: true });
  return { ...opened, html: readFileSync(file, "utf8") };
}

test("a report needs no network, names the line and keeps its author's text as text", async (t) => {
  const { page, errors, requests, html } = await openReport(
    t,
    `title = "${MARKUP}"
     lesson = "${MARKUP}"
     metrics.all_queries = "starvelab_backend_query_duration_seconds_count"
     expect.orders.failed = 0
     expect.diagnosis = "none"
     ${LOAD}
     [[variant]]
     name = "${MARKUP}"
     vars.style = "blocking"
     [[variant]]
     name = "pool"
     fix = true
     vars.style = "async"
     server.executor = "dotnet"
     event = [{ at = "1s", action = "slow-backend", extra = "10ms" }]`,
  );
  assert.equal(await page.locator("h1").textContent(), MARKUP);
  assert.deepEqual(await page.locator(".variant h2").allTextContents(), [MARKUP, "pool"]);
  assert.equal(await page.locator("img").count(), 0);
  await sees(page, "#verdict", "of 4 expectations failed");
  await sees(page, "#missed li", /orders\.failed was \d+, expected 0: \d+ too high/);
  await sees(page, ".variant.bad", "expectation failed");
  await sees(page, "#summary .about", /lab run.*is a model/);
  await sees(page, "#summary .location", /^src\/lessons\/orders\/blocking\.rs:\d+$/);
  await sees(page, "#summary mark", "block_on(");
  await sees(page, "#fixes del", "block_on(");
  await sees(page, "#fixes ins", ".await");
  await sees(page, "#repeat", "starvelab run mine.toml");
  await sees(page, "#repeat", "backend +10ms");
  for (const title of ["Latency", "CPU", "Pool threads", "Threads injected", "all queries"]) {
    assert.equal(await page.locator(".chart", { hasText: title }).locator("canvas").count(), 2);
  }

  await assertContrast(page);
  await assertNothingCropped(page);
  await assertFitsAPhone(page);
  assert.deepEqual(errors, []);
  assert.deepEqual(
    requests.filter((url) => !url.startsWith("data:")),
    [page.url()],
  );
  assert.ok(!html.includes(process.cwd()), "it shows where the binary was built");
});

test("without a probe, a report has the client's figures and claims no others", async (t) => {
  const lab = await startLab(t);
  const target = ["--target", `http://${lab.server}`];
  const { page, errors } = await openReport(t, `vars.style = "async"\n${LOAD}`, target);
  const titles = await page.locator("figcaption > b").allTextContents();
  assert.deepEqual(titles, ["Latency, p99", "Requests a second"]);
  assert.deepEqual(await page.locator("section > h2").allTextContents(), [
    "Figures",
    "To repeat it",
  ]);
  assert.equal(await page.locator(".about, .missed").count(), 0);
  assert.deepEqual(errors, []);
});

test("with a baseline, a report has before and after side by side", async (t) => {
  const baseline = ["--baseline", join(process.cwd(), "tests/fixtures/version-1/run.json")];
  const fixed = `${LOAD}retry = { attempts = 2 }\n[[variant]]\nname = "sync"\nvars.style = "async"`;
  const { page, errors } = await openReport(t, fixed, baseline);
  const headings = await page.locator("#comparison thead th").allTextContents();
  assert.deepEqual(headings, ["", "sync\nbefore", "sync\nafter"]);
  const finding = page.locator("#comparison tr", { hasText: "finding" }).locator("td");
  assert.deepEqual(await finding.allTextContents(), ["worker-blocked", "none"]);
  await sees(page, "#diagnosis", "not a slow dependency");
  await sees(page, "#repeat", "50/s for 3s; timeout 1s; up to 2 attempts");
  await assertNothingCropped(page);
  await assertFitsAPhone(page);
  assert.deepEqual(errors, []);
});

test("a check's report says what each step showed", async (t) => {
  const { server } = await startLab(t);
  const urls = [`http://${server}/orders/blocking/1`, "--bystander", `http://${server}/healthz`];
  const { page, errors } = await openReportOf(t, ["check", ...urls, "--must-hold", "40"]);
  await sees(page, ".variant.bad", /bystander hurt.*bystander stalled/);
  await sees(page, ".variant", /control.*went to the bystander's URL/);
  await sees(page, "#figures tr", /bystander was.*hurt/);
  await sees(page, "#verdict", "Failed: starves");
  assert.equal(await page.locator("#verdict a").count(), 0);
  await assertNothingCropped(page);
  assert.deepEqual(errors, []);
});

test("a table too wide for the paper goes on below, and loses no column", async (t) => {
  const names = Array.from({ length: 8 }, (_, n) => `variant_with_a_long_name_${n}`);
  const variants = names.map((name) => `[[variant]]\nname = "${name}"\n`).join("");
  const brief = LOAD.replace('"3s"', '"200ms"');
  const lab = await startLab(t);
  const target = ["--target", `http://${lab.server}`];
  const { page } = await openReport(t, `vars.style = "async"\n${brief}${variants}`, target);
  await assertNothingCropped(page);
  await assertFitsAPhone(page);
  assert.deepEqual(await page.locator("#figures thead th:not(:empty)").allTextContents(), names);
});
