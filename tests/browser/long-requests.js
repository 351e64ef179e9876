import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { assertContrast } from "./legibility.js";
import { assertFitsAPhone, open, STARVELAB, scratchFolder, sees, startLab } from "./support.js";

const HELD_OPEN = ["Inline", "Stream"];
const UNINFORMED = ["Fire-and-forget", "Background queue"];
const DURABLE = ["Polling", "Long polling", "Webhook", "Job events"];

async function openRows(t, lab, steps, stepMs) {
  const { page, errors } = await open(t, `${lab.url}#long-requests`);
  await page.locator("#steps").fill(String(steps));
  await page.locator("#step").fill(String(stepMs));
  const row = (name) =>
    page.locator(".pattern", { has: page.getByRole("heading", { name, exact: true }) });
  const rowsShow = async (names, client, server) => {
    for (const name of names) {
      await sees(row(name), ".client .pill", client);
      await sees(row(name), ".server .pill", server);
    }
  };
  const press = (name) => page.getByRole("button", { name }).click();
  return { page, errors, row, rowsShow, press };
}

async function startNats(t) {
  const flags = ["--jetstream", "--addr=127.0.0.1", "--port=-1", "--store_dir", scratchFolder()];
  const nats = spawn("nats-server", flags);
  t.after(() => nats.kill("SIGKILL"));
  for await (const line of createInterface(nats.stderr)) {
    const address = line.match(/client connections on (\S+)/)?.[1];
    if (address) return `nats://${address}`;
  }
  assert.fail("nats-server did not start");
}

/** The client of Job events has resumed, and heard each event once. */
async function assertResumed(row) {
  await row.locator("summary").click();
  await sees(row, ".command", /Last-Event-ID: \d/);
  const log = await row.locator(".log").textContent();
  const ids = [...log.matchAll(/client: event (\d+):/g)].map(([, id]) => Number(id));
  assert.ok(ids.length > 5, log);
  assert.deepEqual(
    ids,
    ids.map((_, index) => index + 1),
  );
}

test("each pattern's client hears of the end, or never does", async (t) => {
  const { page, errors, row, rowsShow, press } = await openRows(t, await startLab(t), 3, 300);
  await press("Submit all");
  await rowsShow([...HELD_OPEN, ...DURABLE], "completed", "completed");
  await rowsShow(UNINFORMED, "outcome unknown", "completed");
  await sees(row("Webhook"), "details", "webhook report.completed arrived");
  await sees(row("Inline"), ".axis", /0\ss.*1\ss/);
  assert.equal(await row("Stream").locator(".track .event").count(), 3);
  assert.deepEqual(errors, []);
  await assertFitsAPhone(page);

  const download = page.waitForEvent("download");
  await row("Polling").getByRole("link", { name: "CSV" }).click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /^day,orders/);

  const line = await row("Stream").locator(".command code").textContent();
  assert.match(execFileSync("sh", ["-c", `${line} -s`]).toString(), /200 OK.*event: completed/s);

  await page.getByLabel("the middle step fails").check();
  await press("Submit all");
  await rowsShow([...HELD_OPEN, ...DURABLE], "failed", "failed");
  await rowsShow(UNINFORMED, "outcome unknown", "failed");
  assert.equal(await row("Long polling").locator(".server .setback").count(), 2);
  await assertContrast(page);
});

test("the crash button loses the work in memory, and on a scratch lab only", async (t) => {
  const lab = await startLab(t);
  const { row, rowsShow, press } = await openRows(t, lab, 8, 500);
  await press("Crash halfway");
  await rowsShow(HELD_OPEN, "lost contact", "lost");
  await rowsShow(UNINFORMED, "outcome unknown", "lost");
  await rowsShow(DURABLE, "completed", "completed");
  await sees(row("Polling"), "details", "server: completed in attempt 2");
  await assertResumed(row("Job events"));

  const metrics = await (await fetch(`${lab.url}metrics`)).text();
  assert.deepEqual(
    new Set(metrics.match(/(?<=^starvelab_jobs_accepted_total\S+ )\d+/gm)),
    new Set("0"),
  );
});

test("rows wait for a lab that is down, and tell a job that goes on from one that is gone", async (t) => {
  const flags = ["--data-dir", scratchFolder()];
  const lab = await startLab(t, { flags });
  const { page, rowsShow, press } = await openRows(t, lab, 100, 1000);
  await press("Submit all");
  await rowsShow(["Job events"], /step \d/, /step \d/);
  await lab.kill();
  await rowsShow(DURABLE, "asking again", "no answer");
  await page.locator(".submits:enabled").first().waitFor({ state: "detached" });

  const restarted = await startLab(t, { ...lab, flags });
  await rowsShow(["Long polling", "Webhook"], "waiting", "attempt 2");
  await restarted.kill();
  await startLab(t, lab);
  await rowsShow(["Polling", "Long polling", "Job events"], "lost", "lost");
  await rowsShow(["Webhook"], "no webhook came", "lost");
});

test("on NATS, jobs go on at a worker when the lab is killed", async (t) => {
  const nats = ["--nats", await startNats(t)];
  const worker = spawn(STARVELAB, ["worker", ...nats, "--control=127.0.0.1:0"], {
    stdio: "ignore",
  });
  t.after(() => worker.kill("SIGKILL"));
  const flags = [...nats, "--job-workers=0"];
  const lab = await startLab(t, { flags });
  const { row, rowsShow, press } = await openRows(t, lab, 8, 500);
  await press("Submit all");
  await rowsShow(["Job events"], /step \d/, /step \d/);
  await lab.kill();
  await startLab(t, { ...lab, flags });
  await rowsShow(DURABLE, "completed", "completed");
  await assertResumed(row("Job events"));
  assert.equal(await row("Polling").locator(".server .setback").count(), 0);
});

test("a load or another tab that would distort the comparison is named", async (t) => {
  const lab = await startLab(t);
  const { page } = await openRows(t, lab, 3, 300);
  const body = JSON.stringify({ style: "async", rate: 1, latency_ms: 0 });
  await fetch(`${lab.url}live/load`, { method: "POST", body });
  await sees(page, "#distortions", "still running");
  await fetch(`${lab.url}live/load`, { method: "DELETE" });
  await page.locator("#distortions").waitFor({ state: "hidden" });
  await page.evaluate(() => void window.open(location.href));
  await sees(page, "#distortions", "another tab");
});
