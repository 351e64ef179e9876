/** Requests, and the curl line that makes the same one. */

/**
 * @typedef {object} Call
 * @property {string} url
 * @property {"POST" | "DELETE"} [method] GET if not given
 * @property {object} [body] sent as JSON
 * @property {Record<string, string>} [headers]
 * @property {boolean} [streams]
 */

/**
 * Throws unless the reply is a success, with the server's own explanation.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function send({ url, method, body, headers }, signal) {
  const reply = await fetch(url, { method, headers, body: JSON.stringify(body), signal });
  if (!reply.ok) throw new Error(`${reply.status}: ${(await reply.json()).detail}`);
  return reply;
}

/**
 * @param {Call} call
 * @param {boolean} [withToken]
 */
export function curl({ url, method, body, headers = {}, streams }, withToken = false) {
  const words = [
    "curl",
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
 * A fetch that gets no reply throws a TypeError, which says no more than that.
 * @param {unknown} error
 */
export function isUnanswered(error) {
  return error instanceof TypeError;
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
