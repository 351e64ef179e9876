import { Controls } from "#live/controls.js";
import { Diagnosis } from "#live/diagnosis.js";
import { LongRequests } from "#live/long-requests.js";
import { Played } from "#live/played.js";
import { Screen } from "#live/screen.js";
import { follow } from "#shared/feed.js";

const screen = new Screen();
const controls = new Controls(screen);
const played = new Played();
const diagnosis = new Diagnosis();
const longRequests = new LongRequests();

/** @type {import("#shared/feed.js").Handlers<import("#live/types").Events>} */
const handlers = {
  lab(lab) {
    screen.lab = lab;
    controls.offer(lab);
    longRequests.offer(lab);
  },
  status(status) {
    screen.showStatus(status);
    controls.showStatus(status);
    longRequests.distortions.set("load", status.running);
  },
  clock: (now) => screen.showTime(now),
  load(update) {
    if (update.moments) screen.past.addMoments(update.moments);
    if (update.mark) screen.past.events.push(update.mark);
    if (update["not-sent"]) {
      controls.warn(`The load generator could not send every request: ${update["not-sent"]}.`);
    }
  },
  played: (tables) => played.show(tables),
  executor: (executor) => screen.beginReadings(executor),
  workers: (workers) => screen.showWorkers(workers),
  sample(reading) {
    longRequests.distortions.set("finding", reading.findings.length > 0);
    if (screen.showSample(reading)) diagnosis.show(reading, screen, controls.variant());
  },
};
follow(handlers, () => {
  controls.showOffline();
  longRequests.offer();
});

addEventListener("hashchange", showView);
showView();

function showView() {
  const wanted = location.hash === "#long-requests" ? "long-requests" : "starvation";
  for (const view of document.querySelectorAll("main")) view.hidden = view.dataset.view !== wanted;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${wanted}` ? "page" : null;
  }
}
