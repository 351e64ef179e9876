/** A client for each pattern for long requests. */

import { LAST_STATUSES, sleep } from "#live/track.js";

/**
 * @import { Client } from "#live/client.js"
 *
 * @typedef {{ steps: number, step: string, fail_at?: number }} ReportSpec
 *
 * @typedef {object} Pattern
 * @property {string} name
 * @property {string} about
 * @property {(client: Client, report: ReportSpec) => Promise<void>} run
 *
 * @typedef {object} Job
 * @property {string} status
 * @property {{ step: number, steps: number }} progress
 * @property {number} attempts
 * @property {string | null} error
 * @property {string | null} result_url
 */

const SINK_EVERY_MS = 200;

/** @type {Pattern[]} */
export const PATTERNS = [
  {
    name: "Inline",
    about: "The request stays open to the end.",
    async run(client, body) {
      const csv = await client.request(post("inline", body), (reply) => reply.text());
      client.learn("completed", { csv });
    },
  },
  {
    name: "Fire-and-forget",
    about: "202, and a task that nobody waits for.",
    run: (client, report) => submitAndForget(client, "fire-and-forget", report),
  },
  {
    name: "Background queue",
    about: "202, and a bounded queue in memory.",
    run: (client, report) => submitAndForget(client, "background-queue", report),
  },
  {
    name: "Polling",
    about: "A durable job. Ask until it is done.",
    async run(client, report) {
      await poll(client, await submit(client, "polling", report), {});
    },
  },
  {
    name: "Long polling",
    about: "One request waits until the job is done.",
    async run(client, report) {
      await poll(client, await submit(client, "polling", report), { Prefer: "wait=30" });
    },
  },
  {
    name: "Webhook",
    about: "A durable job that calls back, signed.",
    async run(client, report) {
      const id = await submit(client, "webhook", report);
      for (;;) {
        const couldStillCome = !client.work.isOver;
        const [delivery] = (await client.retrying(() => client.checkSink(id))).deliveries;
        if (delivery) {
          const { type, data } = delivery.payload;
          return client.learn(data.status, data, `webhook ${type} arrived, with a good signature`);
        }
        if (!couldStillCome) return client.show("no webhook came", "warn");
        await sleep(SINK_EVERY_MS);
      }
    },
  },
  {
    name: "Stream",
    about: "Events, for as long as the client listens.",
    run(client, report) {
      const query = new URLSearchParams(Object.entries(report).map(([k, v]) => [k, String(v)]));
      return client.listen(`/reports/stream?${query}`);
    },
  },
  {
    name: "Job events",
    about: "Events that follow a durable job.",
    async run(client, report) {
      const id = await submit(client, "polling", report);
      await client.retrying(() => client.listen(`/jobs/${id}/events`));
    },
  },
];

/**
 * @param {string} route
 * @param {ReportSpec} body
 * @returns {import("#live/http.js").Call}
 */
function post(route, body) {
  return { url: `/reports/${route}`, method: "POST", body };
}

/**
 * @param {Client} client
 * @param {string} route
 * @param {ReportSpec} report
 * @returns {Promise<string>} the job's id
 */
async function submit(client, route, report) {
  const { id } = await client.request(post(route, report), (reply) => reply.json());
  client.show("accepted");
  client.work.followJob(id);
  return id;
}

/**
 * @param {Client} client
 * @param {string} route
 * @param {ReportSpec} report
 */
async function submitAndForget(client, route, report) {
  await client.request(post(route, report), (reply) => reply.json());
  client.show("outcome unknown", "warn");
}

/**
 * @param {Client} client
 * @param {string} id
 * @param {Record<string, string>} headers
 */
async function poll(client, id, headers) {
  const read = async (/** @type {Response} */ reply) => ({
    job: /** @type {Job} */ (await reply.json()),
    pauseS: Number(reply.headers.get("Retry-After") ?? 1),
  });
  for (;;) {
    const { job, pauseS } = await client.retrying(() =>
      client.request({ url: `/jobs/${id}`, headers }, read),
    );
    const { status, progress, attempts } = job;
    client.note(
      "poll",
      `${status}, attempt ${attempts}, step ${progress.step} of ${progress.steps}`,
    );
    if (LAST_STATUSES.includes(status)) return client.learn(status, job);
    if (status === "running") client.showProgress(progress.step, progress.steps, attempts);
    else client.show(attempts > 0 ? "retrying" : "queued");
    if (!headers.Prefer) await sleep(1000 * pauseS);
  }
}
