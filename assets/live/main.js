import { Controls } from "#live/controls.js";
import { Diagnosis } from "#live/diagnosis.js";
import { History } from "#live/history.js";
import { Instruments } from "#live/instruments.js";
import { LongRequests } from "#live/long-requests.js";
import { byId, fill } from "#shared/dom.js";
import { follow } from "#shared/feed.js";
import { Lanes } from "#shared/lanes.js";

const past = new History();
const controls = new Controls(() => past.mark("reset"));
const lanes = new Lanes(byId("lanes"));
const instruments = new Instruments(past);
const diagnosis = new Diagnosis(controls);
const longRequests = new LongRequests();
let executor = "";

/** @type {import("#shared/feed.js").Handlers<import("#live/types").Events>} */
const handlers = {
  lab(lab) {
    executor = lab.executor === "dotnet" ? ".NET-style pool" : "Tokio";
    lanes.setUp(lab.executor);
    controls.offer(lab);
    longRequests.offer(lab);
  },
  status: (status) => controls.showStatus(status),
  load(update) {
    if (update.moments) past.addMoments(update.moments);
    if (update.mark) past.events.push(update.mark);
    if (update["not-sent"]) {
      controls.warn(`The load generator could not send every request: ${update["not-sent"]}.`);
    }
  },
  workers({ at_s, pools }) {
    past.advance(at_s);
    lanes.add(at_s, pools);
  },
  sample({ sample, own_metrics, findings, limits }) {
    diagnosis.show(findings, limits, past.failedPercent());
    if (!sample) return;
    past.timeline.push(sample);
    instruments.draw(own_metrics);
    controls.showTime(sample.at_s);
    fill(byId("lab"), `${executor} · ${sample.metrics.threads ?? "n/a"} threads`);
  },
};
follow(handlers, () => controls.showOffline());

addEventListener("hashchange", showView);
showView();

function showView() {
  const wanted = location.hash === "#long-requests" ? "long-requests" : "starvation";
  for (const view of document.querySelectorAll("main")) view.hidden = view.dataset.view !== wanted;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${wanted}` ? "page" : null;
  }
}
