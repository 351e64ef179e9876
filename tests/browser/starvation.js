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

function isInTheWindow(page, selector) {
  return page.waitForFunction((selector) => {
    const { top, bottom, height } = document.querySelector(selector).getBoundingClientRect();
    return height > 0 && top >= 0 && bottom <= innerHeight;
  }, selector);
}

test("on a phone, the incident starves the workers at a named line, and the fix ends it", async (t) => {
  const lab = await startLab(t);
  const phone = { viewport: { width: 390, height: 740 } };
  const { page, errors, requests } = await open(t, lab.url, phone);
  await sees(page, "#lanes .parked", "4 parked");
  await page.locator("#start:enabled").press("Enter");

  await lanesAreBlocked(page, true);
  await isInTheWindow(page, "#lanes");
  await isInTheWindow(page, "#fix");
  await sees(page, "#headline", /src\/lessons\/orders\/blocking\.rs:\d+/);
  await sees(page, "#code mark", "block_on(");
  await sees(page, "#change del", "block_on(");
  await sees(page, "#change ins", ".await");
  await sees(page, "#tiles div", /requests failing(100|[89]\d(\.\d)?)%/);

  await page.getByRole("button", { name: "Switch to async" }).press("Enter");
  await lanesAreBlocked(page, false);
  await isInTheWindow(page, "#lanes");
  await sees(page, "#tiles div", "requests failing0%");
  await sees(page, "#headline", "no findings");
  await sees(page, "#code", ".await");
  await sees(page, "#also", "Earlier, in blocking");
  await sees(page, "#summary tr", /^blocking.*worker-blocked/);
  assert.equal(await page.locator("#code mark").count(), 0);

  await page.getByRole("button", { name: "Stop" }).press("Enter");
  await sees(page, "#caption", "endedasync of incident");
  await assertFitsAPhone(page);
  assert.deepEqual(errors, []);
  assert.deepEqual(
    requests.filter((url) => !url.startsWith(lab.url) && !url.startsWith("data:")),
    [],
  );
});

test("the page names what is playing, and keeps nothing of another lesson", async (t) => {
  const lab = await startLab(t);
  const { page, errors } = await open(t, lab.url, { colorScheme: "dark" });
  await page.locator("#start:enabled").click();
  await sees(page, "#headline", "/orders/blocking");
  await page.getByLabel("Scenario").selectOption("fanout");
  await sees(page, "#pending", "blocking of incident is still playing");

  await page.getByRole("radio", { name: "sequential" }).click();
  await sees(page, "#caption", "playingsequential of fanout");
  await sees(page, "#charts", "one_fails");
  await sees(page, "#code", "fanout");
  await page.getByRole("button", { name: "Stop" }).click();
  await sees(page, "#caption", "endedsequential of fanout");
  await sees(page, "#fix", "Switch to all-settled");
  assert.ok(await page.locator("#pending").isHidden());
  assert.doesNotMatch(
    await page.locator("main:visible").innerText(),
    /Earlier|worker-blocked|orders/,
  );

  // A request of the user's own brings the first lab back.
  while ((await page.locator("#caption .pill").textContent()) !== "this lab") {
    await fetch(`http://${lab.server}/healthz`);
  }
  await sees(page, "#summary", "sequential");
  assert.deepEqual(errors, []);
});

test("a chart leaves a gap where one of its lines has no readings", async (t) => {
  const lab = await startLab(t);
  const { page } = await open(t, lab.url);
  const paintedAt = await page.evaluate(async () => {
    const { Chart } = await import("#shared/chart.js");
    const { latency, plot } = await import("#shared/panels.js");
    const loads = [{ name: "a", timeline: [1, 2, 19, 20].map((at_s) => ({ at_s, p99_ms: 75 })) }];
    const timeline = Array.from({ length: 20 }, (_, n) => ({ at_s: n + 0.5, backend_ms: 0 }));
    const chart = new Chart(latency, String);
    document.body.append(chart.element);
    const [lines] = plot(latency, [{ loads, timeline }]).lines;
    chart.draw({ lines, span: [0, 20], top: 100, marks: [] });
    await new Promise(requestAnimationFrame);
    const { offsetLeft, offsetTop, clientWidth, clientHeight } =
      chart.element.querySelector(".u-over");
    const context = chart.element.querySelector("canvas").getContext("2d");
    return [1.5, 5, 10, 15, 19.5].filter((at_s) => {
      const [x, y] = [offsetLeft + (clientWidth * at_s) / 20, offsetTop + 0.75 * clientHeight];
      return context.getImageData(x, y, 1, 1).data[3] > 0;
    });
  });
  assert.deepEqual(paintedAt, [1.5, 19.5]);
});

test("behind a token, a lesson plays, and a deadlock outlasts its load and ends at a reset", async (t) => {
  // Of several workers, the first to block may stop all I/O, and the rest then stay parked.
  const lab = await startLab(t, { flags: ["--workers=1", "--max-hold=5m"], control: "0.0.0.0:0" });
  const { page, errors } = await open(t, `${lab.url}?token=wrong`);
  await sees(page, "body", "needs the token");
  for (const route of ["events", "readings", "load"]) {
    assert.equal((await fetch(`${lab.url}live/${route}`)).status, 401);
  }
  await page.goto(`${lab.url}?token=${lab.token}`);
  // From here on, a cookie has the token.
  await page.goto(lab.url);
  errors.length = 0;
  await page.locator("#start:enabled").click();
  await sees(page, "#headline", "/orders/blocking");
  await sees(page, "#curl", "Bearer $STARVELAB_TOKEN");
  assert.ok(!(await page.content()).includes(lab.token));
  await page.getByRole("button", { name: "Reset" }).click();
  await sees(page, "#caption", "this lab");

  await page
    .getByLabel("Scenario")
    .selectOption({ label: "Own load: choose a handler and a rate" });
  await page.getByRole("radio", { name: "deadlock" }).check();
  await page.getByLabel("requests a second", { exact: true }).fill("20");
  await sees(page, "#curl", '{"style":"deadlock","rate":20,"latency_ms":200}');
  await page.getByRole("button", { name: "Start" }).click();
  await sees(page, "#headline", "/orders/deadlock");
  await page.getByLabel("requests a second", { exact: true }).fill("30");
  await sees(page, "#pending", "deadlock at 20 requests a second");

  await page.getByRole("button", { name: "Stop" }).click();
  await sees(page, "#tiles div", "requests failing–");
  await sees(page, "#lanes .blocked", "1 blocked");
  await page.getByRole("button", { name: "Reset" }).click();
  await sees(page, "#lanes .blocked", "0 blocked");
  assert.deepEqual(errors, []);
});

test("when its lab is killed during a lesson, the page finds the next one", async (t) => {
  const first = await startLab(t);
  const { page } = await open(t, first.url);
  await page.locator("#start:enabled").click();
  await lanesAreBlocked(page, true);

  await first.kill();
  await sees(page, "#connection", "reconnecting");
  await startLab(t, { ...first, flags: ["--executor=dotnet"] });
  await sees(page, "#connection", "live");
  await sees(page, "#charts", "Pool threads");
  await sees(page, "#lanes", ".NET-style pool");
  await sees(page, "#caption", "this lab");

  // This pool's threads grow several times a second, so two moments would give two counts.
  await page.getByLabel("Scenario").selectOption({ index: 0 });
  await page.getByRole("radio", { name: "blocking", exact: true }).check();
  await page.getByRole("button", { name: "Start" }).click();
  await sees(page, "#lanes .blocked", /^\d\d blocked/);
  const [inLanes, inTile] = await page.evaluate(() =>
    ["#lanes .blocked", "#tiles div:last-child dd"].map((selector) =>
      Number.parseInt(document.querySelector(selector).textContent, 10),
    ),
  );
  assert.equal(inLanes, inTile);
});
