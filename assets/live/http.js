/** Requests, and the curl line that makes the same one. */

/**
 * @typedef {object} Call
 * @property {string} url
 * @property {"POST" | "DELETE"} [method] GET if not given
 * @property {object} [body] sent as JSON
 * @property {Record<string, string>} [headers]
 * @property {boolean} [streams]
 */

/** A reply that is no success, with the server's own explanation. */
export class Refusal extends Error {
  /** @param {{ status: number, detail: string }} problem */
  constructor({ status, detail }) {
    super(`${status}: ${detail}`);
    this.status = status;
  }
}

/**
 * Throws unless the reply is a success.
 * @param {Call} call
 * @param {RequestInit} [options]
 */
export async function send({ url, method, body, headers }, options) {
  const request = { method, headers, body: JSON.stringify(body), ...options };
  const reply = await fetch(url, { cache: "no-store", ...request });
  if (!reply.ok) throw new Refusal(await reply.json());
  return reply;
}

/**
 * @param {Call} call
 * @param {boolean} [withToken]
 */
export function curl({ url, method, body, headers = {}, streams }, withToken = false) {
  const words = [
    "curl -i",
    streams && "-N",
    method && !body && `-X ${method}`,
    quoted(url),
    ...Object.entries(headers).map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    withToken && '-H "Authorization: Bearer $STARVELAB_TOKEN"',
    body && `-d ${quoted(JSON.stringify(body))}`,
  ];
  return words.filter(Boolean).join(" ");
}

/**
 * A fetch that gets no reply throws a TypeError, which says no more than that. A scratch lab is
 * called through the control port, which then answers 502.
 * @param {unknown} error
 */
export function isUnanswered(error) {
  return error instanceof TypeError || (error instanceof Refusal && error.status === 502);
}

/** @param {unknown} error */
export function explain(error) {
  if (isUnanswered(error)) return "no answer from the server";
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} word */
function quoted(word) {
  return /^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
