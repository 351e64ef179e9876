/** The page's connection to the control port, which it keeps trying to win back. */

/** @import { Events } from "#live/types" */

const RETRY_MS = 1000;
/** The lab sends ten events a second, so this much silence means that it is gone. */
const SILENCE_MS = 5000;

/**
 * @param {(trouble: string | null) => void} onConnection
 * @param {{ [Name in keyof Events]: (data: Events[Name]) => void }} handlers
 */
export function follow(onConnection, handlers) {
  const source = new EventSource("/live/events");
  let watchdog = setTimeout(reconnect, SILENCE_MS);
  source.onopen = () => onConnection(null);
  source.onerror = reconnect;
  for (const [name, handle] of Object.entries(handlers)) {
    source.addEventListener(name, (event) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      handle(JSON.parse(event.data));
    });
  }

  function reconnect() {
    // The browser gives up only when the lab has answered with an error, as to an old token.
    const refused = source.readyState === EventSource.CLOSED;
    source.close();
    clearTimeout(watchdog);
    onConnection(refused ? "refused: open the URL that serve printed" : "reconnecting");
    setTimeout(() => follow(onConnection, handlers), RETRY_MS);
  }
}
