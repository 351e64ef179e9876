import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFitsAPhone, open, sees, startLab } from "./support.js";

/** Waits until the lanes' newest pixels, at four heights, all have the colour of "blocked" or not. */
function lanesAreBlocked(page, wanted) {
  return page.waitForFunction((wanted) => {
    const canvas = document.querySelector("#lanes canvas");
    const blocked = getComputedStyle(canvas).getPropertyValue("--bad");
    return [0.5, 1.5, 2.5, 3.5].every((lane) => {
      const y = (lane * canvas.height) / 4;
      const { data } = canvas.getContext("2d").getImageData(canvas.width - 1, y, 1, 1);
      const hex = [...data.slice(0, 3)].map((byte) => byte.toString(16).padStart(2, "0"));
      return (`#${hex.join("")}` === blocked) === wanted;
    });
  }, wanted);
}

test("the incident starves the workers at a named line, and the fix ends it", async (t) => {
  const lab = await startLab(t);
  const { page, errors, requests } = await open(t, lab.url);
  await sees(page, "#lanes .parked", "4 parked");
  await page.locator("#start:enabled").press("Enter");

  await lanesAreBlocked(page, true);
  await sees(page, "#headline", /src\/lessons\/orders\/blocking\.rs:\d+/);
  await sees(page, "#code mark", "block_on(");
  await sees(page, "#tiles div", /requests failing(100|[89]\d(\.\d)?)%/);

  await page.getByRole("button", { name: "Switch to async" }).press("Enter");
  await lanesAreBlocked(page, false);
  await sees(page, "#tiles div", "requests failing0%");
  await sees(page, "#headline", "no findings");
  await sees(page, "#code", ".await");
  assert.equal(await page.locator("#code mark").count(), 0);

  await page.getByRole("button", { name: "Stop" }).press("Enter");
  await sees(page, "#tiles div", "requests failing–");
  await page.emulateMedia({ colorScheme: "dark" });
  await assertFitsAPhone(page);
  assert.deepEqual(errors, []);
  const elsewhere = requests.filter((url) => !url.startsWith(lab.url) && !url.startsWith("data:"));
  assert.deepEqual(elsewhere, []);
});

test("behind a token, a deadlock outlasts its load and ends at a reset", async (t) => {
  // Of several workers, the first to block may stop all I/O, and the rest then stay parked.
  const lab = await startLab(t, { flags: ["--workers=1", "--max-hold=5m"], control: "0.0.0.0:0" });
  assert.equal((await fetch(`${lab.url}live/events`)).status, 401);
  const { page, errors } = await open(t, `${lab.url}?token=${lab.token}`);
  await page.getByLabel("Scenario").selectOption({ label: "Choose a handler and a rate" });
  await page.getByRole("radio", { name: "deadlock" }).check();
  await page.getByLabel("requests a second", { exact: true }).fill("20");
  await sees(page, "#curl", '{"style":"deadlock","rate":20,"latency_ms":200}');
  await page.getByRole("button", { name: "Start" }).click();
  await lanesAreBlocked(page, true);

  await page.getByRole("button", { name: "Stop" }).click();
  await sees(page, "#tiles div", "requests failing–");
  await sees(page, "#lanes .blocked", "1 blocked");
  await page.getByRole("button", { name: "Reset" }).click();
  await sees(page, "#lanes .blocked", "0 blocked");
  assert.deepEqual(errors, []);
});

test("the load dies with its lab, and the page finds the next one", async (t) => {
  const first = await startLab(t);
  const { page } = await open(t, first.url);
  await page.getByLabel("Scenario").selectOption("restart");
  await sees(page, "#trouble", "starvelab run restart");
  assert.ok(await page.getByRole("button", { name: "Start" }).isDisabled());
  await page.getByLabel("Scenario").selectOption("incident");
  await page.getByRole("button", { name: "Start" }).click();
  await lanesAreBlocked(page, true);

  await first.kill();
  await sees(page, "#connection", "reconnecting");
  await startLab(t, { ...first, flags: ["--executor=dotnet"] });
  await sees(page, "#connection", "live");
  await sees(page, "#charts", "Pool threads");
  await sees(page, "#lanes", ".NET-style pool");
  await sees(page, "#trouble", "needs a lab started as");
  const metrics = await (await fetch(`${first.url}metrics`)).text();
  assert.doesNotMatch(metrics, /route="\/orders/);
});
