/** Server-sent events, read from a fetch. An EventSource hides the status, and takes no headers. */

/**
 * Each event as the lab writes it, with one line for each field. Comments are skipped.
 * @param {Response} reply
 * @returns {AsyncGenerator<{ event: string, data: string, id?: string }>}
 */
export async function* readEvents(reply) {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  while (reader) {
    const { value, done } = await reader.read();
    if (done) return;
    const blocks = (unread + value).split("\n\n");
    unread = blocks.pop() ?? "";
    for (const block of blocks) {
      const lines = [...block.matchAll(/^(\w+): ?(.*)$/gm)];
      const { event, data, id } = Object.fromEntries(lines.map(([, name, text]) => [name, text]));
      if (event) yield { event, data, id };
    }
  }
}
