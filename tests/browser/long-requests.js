import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { assertFitsAPhone, open, scratchFolder, sees, startLab } from "./support.js";

const INFORMED = ["Inline", "Polling", "Long polling", "Webhook", "Stream", "Job events"];
const UNINFORMED = ["Fire-and-forget", "Background queue"];

async function openRows(t, lab) {
  const { page, errors } = await open(t, `${lab.url}#long-requests`);
  const row = (name) =>
    page.locator(".pattern", { has: page.getByRole("heading", { name, exact: true }) });
  await page.locator("#start:enabled").waitFor({ state: "attached" });
  await page.locator("#steps").fill("3");
  return { page, errors, row };
}

test("a restart costs only the clients that hold a request open", async (t) => {
  const flags = ["--data-dir", scratchFolder()];
  const lab = await startLab(t, { flags });
  const { page, row } = await openRows(t, lab);
  await page.locator("#step").fill("2000");
  await page.getByRole("button", { name: "Submit all" }).click();
  for (const name of ["Stream", "Job events"]) await sees(row(name), ".pill", "step");

  await lab.kill();
  await startLab(t, { ...lab, flags });
  for (const name of INFORMED) {
    const holdsItOpen = ["Inline", "Stream"].includes(name);
    await sees(row(name), ".pill", holdsItOpen ? "lost contact" : "completed");
  }
});

test("each pattern's client hears of the end, or never does", async (t) => {
  const { page, errors, row } = await openRows(t, await startLab(t));
  await page.locator("#step").fill("300");

  await page.getByRole("button", { name: "Submit all" }).press("Enter");
  for (const name of INFORMED) await sees(row(name), ".pill", "completed");
  for (const name of UNINFORMED) await sees(row(name), ".pill", "outcome unknown");
  await sees(row("Webhook"), "summary", "webhook report.completed arrived");
  assert.equal(await row("Stream").locator(".track .event").count(), 3);
  assert.ok((await row("Polling").locator(".track .poll").count()) >= 1);
  assert.deepEqual(errors, []);
  await assertFitsAPhone(page);

  const download = page.waitForEvent("download");
  await row("Polling").getByRole("link", { name: "CSV" }).click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /^day,orders/);

  const line = await row("Stream").locator(".command code").textContent();
  assert.match(execFileSync("sh", ["-c", `${line} -s`]).toString(), /event: completed/);

  await page.getByLabel("the middle step fails").check();
  await page.getByRole("button", { name: "Submit all" }).click();
  for (const name of INFORMED) await sees(row(name), ".pill", "failed");
  for (const name of UNINFORMED) await sees(row(name), ".pill", "outcome unknown");
});
