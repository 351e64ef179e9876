/** The page's connection to the control port, which reconnects by itself. */

import { byId, fill } from "#shared/dom.js";

/**
 * @template Events
 * @typedef {{ [Name in keyof Events]: (data: Events[Name]) => void }} Handlers
 */

const RETRY_MS = 1000;
/** The server sends ten events a second, so this much silence means that it is gone. */
const SILENCE_MS = 5000;

/**
 * @param {Record<string, (data: never) => void>} handlers one for each kind of event
 * @param {() => void} [onLost]
 */
export function follow(handlers, onLost) {
  const source = new EventSource("/live/events");
  let watchdog = setTimeout(reconnect, SILENCE_MS);
  source.onopen = () => showConnection(true);
  source.onerror = reconnect;
  for (const [name, handle] of Object.entries(handlers)) {
    source.addEventListener(name, (event) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      handle(/** @type {never} */ (JSON.parse(event.data)));
    });
  }

  function reconnect() {
    // Left to itself, an EventSource gives up for good at the first error status.
    source.close();
    clearTimeout(watchdog);
    showConnection(false);
    onLost?.();
    setTimeout(() => follow(handlers, onLost), RETRY_MS);
  }
}

/** @param {boolean} connected */
function showConnection(connected) {
  byId("connection").className = connected ? "pill good" : "pill warn";
  fill(byId("connection"), connected ? "live" : "reconnecting");
  document.body.classList.toggle("stale", !connected);
}
