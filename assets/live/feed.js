/** The page's connection to the control port, which reconnects by itself. */

/** @import { Events } from "#live/types" */

const RETRY_MS = 1000;
/** The lab sends ten events a second, so this much silence means that it is gone. */
const SILENCE_MS = 5000;

/**
 * @param {(connected: boolean) => void} onConnection
 * @param {{ [Name in keyof Events]: (data: Events[Name]) => void }} handlers
 */
export function follow(onConnection, handlers) {
  const source = new EventSource("/live/events");
  let watchdog = setTimeout(reconnect, SILENCE_MS);
  source.onopen = () => onConnection(true);
  source.onerror = reconnect;
  for (const [name, handle] of Object.entries(handlers)) {
    source.addEventListener(name, (event) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      handle(JSON.parse(event.data));
    });
  }

  function reconnect() {
    // Left to itself, an EventSource gives up for good at the first error status.
    source.close();
    clearTimeout(watchdog);
    onConnection(false);
    setTimeout(() => follow(onConnection, handlers), RETRY_MS);
  }
}
