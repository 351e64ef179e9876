/** Whether a page can be read: on paper, and by its contrast. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./support.js";

/** Each chart, the last cell of each row, and each line of source or of a stack. */
const PARTS = ".u-wrap, tbody tr > :last-child, .source code, .stack li";
const DOTS = `
  :is(${PARTS}) { position: relative }
  :is(${PARTS})::after {
    content: ""; position: absolute; right: 0; top: 50%; width: 4px; height: 4px; background: #f0f;
  }`;

/** Puts a dot on the right edge of each part, prints the page on A4, and counts the dots there. */
export async function assertNothingCropped(page) {
  await page.addStyleTag({ content: DOTS });
  await page.evaluate((parts) => {
    addEventListener("beforeprint", () => {
      window.partsOnPaper = document.querySelectorAll(parts).length;
    });
  }, PARTS);
  const folder = scratchFolder();
  const input = await page.pdf({ format: "A4" });
  execFileSync("pdftoppm", ["-r", "72", "-aaVector", "no", "-", join(folder, "page")], { input });
  const dots = readdirSync(folder).map((name) => countDots(readFileSync(join(folder, name))));
  const printed = dots.reduce((sum, count) => sum + count);
  assert.ok(printed > 0);
  assert.equal(printed, await page.evaluate(() => window.partsOnPaper), "some part is cut off");
}

/** In a PPM image, by their top left corners. */
function countDots(image) {
  const [header, width] = image.toString("latin1", 0, 32).match(/^P6\s(\d+) \d+\s255\s/);
  const isDot = (at) => image[at] === 255 && image[at + 1] === 0 && image[at + 2] === 255;
  let count = 0;
  for (let at = header.length; at < image.length; at += 3) {
    if (isDot(at) && !isDot(at - 3) && !isDot(at - 3 * width)) count++;
  }
  return count;
}

/** All text has a contrast of 4.5:1, as WCAG defines it, in light and in dark. */
export async function assertContrast(page) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await page.evaluate(faintTexts), [], colorScheme);
  }
}

/** Runs in the page. A canvas blends the layers of colour as the browser does. */
function faintTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  };
  const luminance = () => {
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const paintBehind = (element) => {
    if (element.parentElement) paintBehind(element.parentElement);
    paint(getComputedStyle(element).backgroundColor);
  };
  const isFaint = (element) => {
    paintBehind(element);
    const behind = luminance();
    paint(getComputedStyle(element).color);
    return Math.max(behind / luminance(), luminance() / behind) < 4.5;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeValue?.trim());
  const shown = [...document.querySelectorAll("body *")].filter((one) => one.checkVisibility());
  return shown
    .filter((element) => hasText(element) && isFaint(element))
    .map((element) => element.outerHTML);
}
