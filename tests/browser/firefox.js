/** The live page in Firefox, over WebDriver BiDi. The other tests use Chromium. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "../../tools/js/puppeteer.js";
import { pathOf, startLab } from "./support.js";

test("behind a token, the incident and its fix play in Firefox", async (t) => {
  const lab = await startLab(t, { control: "0.0.0.0:0" });
  const browser = await launch({ browser: "firefox", executablePath: pathOf("firefox-esr") });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  const sees = (selector, text) =>
    page.waitForFunction(
      (selector, text) => document.querySelector(selector)?.textContent.includes(text),
      { polling: 100 },
      selector,
      text,
    );

  await page.setViewport({ width: 390, height: 740 });
  await page.goto(`${lab.url}?token=${lab.token}`);
  await page.locator("#start:enabled").click();
  await sees("#lanes .blocked", "4 blocked");
  await sees("#code mark", "block_on(");
  await page.locator("#fix").click();
  await sees("#caption", "playingasync");
  await sees("#tiles", "requests failing0%");
  await sees("#summary", "worker-blocked");
  await sees("#charts .legend", "orders");
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert.deepEqual(errors, []);
});
