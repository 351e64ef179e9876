import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { assertContrast, assertNothingCropped } from "./legibility.js";
import { assertFitsAPhone, open, STARVELAB, scratchFolder, sees, startLab } from "./support.js";

const NAME = "<img src=x onerror=alert(1)>";

async function block(lab) {
  fetch(`http://${lab.server}/orders/sync/1?latency=30s`).catch(() => {});
  const metrics = async () => (await fetch(`${lab.url}metrics`)).text();
  while (!(await metrics()).includes("starvelab_workers_blocked 1")) await setTimeout(50);
}

test("the report shows the line, and keeps the process's name as text", async (t) => {
  const lab = await startLab(t, { name: NAME });
  await block(lab);
  const cwd = scratchFolder();
  const run = spawnSync(STARVELAB, ["diagnose", String(lab.pid), "--out", "."], { cwd });
  assert.equal(run.status, 1, run.stdout.toString());

  const url = pathToFileURL(join(cwd, "report.html")).href;
  const { page, errors } = await open(t, url, { offline: true });
  await sees(page, "mark", "fetch_sync");
  await sees(page, "#process", NAME);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(await page.locator("#lanes").isHidden());
  await assertContrast(page);
  await assertNothingCropped(page);
  await assertFitsAPhone(page);
  assert.deepEqual(errors, []);
});

test("the served page follows a fault from its start to its end", async (t) => {
  const lab = await startLab(t);
  const serve = spawn(STARVELAB, ["diagnose", String(lab.pid), "--serve", "127.0.0.1:0"]);
  t.after(() => serve.kill());
  let url;
  for await (const line of createInterface(serve.stderr)) {
    url = line.match(/http:\S+/)?.[0];
    if (url) break;
  }
  const { page, errors } = await open(t, url);
  await sees(page, "#findings", "no findings");
  await block(lab);
  await sees(page, "mark", "fetch_sync");
  await sees(page, "#lanes .blocked", "1 blocked");
  await fetch(`${lab.url}reset`, { method: "POST" });
  await sees(page, "#notes .card", /Ended earlier.*orders\/sync\.rs/);
  assert.deepEqual(errors, []);
});
