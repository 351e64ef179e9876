import assert from "node:assert/strict";
import { test } from "node:test";
import { open, scratchFolder, startLab } from "./support.js";

/** Runs in the page: every event that an EventSource hears until it closes by itself. */
function listen(url) {
  const source = new EventSource(url);
  window.heard = [];
  for (const name of ["queued", "running", "progress", "retrying", "completed"]) {
    source.addEventListener(name, ({ lastEventId }) => window.heard.push([name, lastEventId]));
  }
  return new Promise((resolve) => {
    source.onerror = () => source.readyState === EventSource.CLOSED && resolve(window.heard);
  });
}

test("an EventSource resumes across a crash, and stops after the last event", {
  timeout: 120_000,
}, async (t) => {
  const flags = ["--data-dir", scratchFolder()];
  const lab = await startLab(t, { flags });
  const server = `http://${lab.server}`;
  const { page } = await open(t, `${lab.url}docs/`);

  const streamed = await page.evaluate(listen, `${server}/reports/stream?steps=1&step=0`);
  assert.deepEqual(
    streamed.map(([name]) => name),
    ["progress", "completed"],
  );

  const body = JSON.stringify({ steps: 5, step: "1s" });
  const accepted = await fetch(`${server}/reports/polling`, { method: "POST", body });
  const listening = page.evaluate(listen, `${server}${accepted.headers.get("location")}/events`);
  await page.waitForFunction(() => window.heard.length >= 3);
  await lab.kill();
  await startLab(t, { flags, server: lab.server, control: lab.control });

  const heard = await listening;
  assert.deepEqual(
    heard.map(([, id]) => Number(id)),
    heard.map((_, index) => index + 1),
  );
  assert.match(
    heard.map(([name]) => name).join(" "),
    /^queued running (progress )+retrying running (progress ){5}completed$/,
  );
});
