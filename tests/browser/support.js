/** A real browser and a real lab. tests/lab/browser.rs says where the binary is. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "../../tools/js/playwright.js";

export const STARVELAB = process.env.BINARY;

const SCRATCH = mkdtempSync(join(tmpdir(), "starvelab-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

export function scratchFolder() {
  return mkdtempSync(join(SCRATCH, "test-"));
}

/** `starvelab serve`. It stops with this process, when its stdin closes. */
export async function startLab(
  t,
  { flags = [], server = "127.0.0.1:0", control = "127.0.0.1:0", name = STARVELAB } = {},
) {
  const serve = ["serve", "--supervised", "--listen", server, "--control", control, ...flags];
  const child = spawn(STARVELAB, serve, {
    argv0: name,
    cwd: scratchFolder(),
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return ended;
  };
  t.after(kill);
  for await (const line of createInterface(child.stdout)) {
    const addresses = JSON.parse(line);
    return { ...addresses, url: `http://${addresses.control}/`, pid: child.pid, kill };
  }
  assert.fail("serve did not start");
}

export function pathOf(program) {
  return execFileSync("sh", ["-c", `command -v ${program}`])
    .toString()
    .trim();
}

/** Gives the page, with every error that it logs and every URL that it asks for. */
export async function open(t, url, options = {}) {
  const executablePath = pathOf("chromium");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  t.after(() => browser.close());
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  const [errors, requests] = [[], []];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, errors, requests };
}

/** Waits until something that `selector` finds has this text. */
export function sees(scope, selector, text) {
  return scope.locator(selector).filter({ hasText: text }).first().waitFor();
}

export async function assertFitsAPhone(page) {
  await page.setViewportSize({ width: 360, height: 740 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 360);
}
