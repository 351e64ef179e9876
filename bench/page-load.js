/** `node page-load.js CHROMIUM URL`: the median milliseconds until the page has drawn its charts. */

import { chromium } from "../tools/js/playwright.js";

const LOADS = 5;
const [executablePath, url = ""] = process.argv.slice(2);

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
/** @type {number[]} */
const times = [];
while (times.length < LOADS) {
  const page = await browser.newPage();
  await page.goto(url);
  await page.locator(".uplot canvas").first().waitFor();
  // The second frame begins once the first is on the screen.
  await page.evaluate(() => new Promise(requestAnimationFrame));
  times.push(await page.evaluate(() => new Promise(requestAnimationFrame)));
  await page.close();
}
await browser.close();
console.log(Math.round(times.sort((a, b) => a - b)[Math.floor(LOADS / 2)] ?? Number.NaN));
