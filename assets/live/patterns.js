/** A client for each pattern for long requests. */

/**
 * @import { Attempt } from "#live/attempt.js"
 *
 * @typedef {{ steps: number, step: string, fail_at?: number }} ReportSpec
 *
 * @typedef {object} Pattern
 * @property {string} name
 * @property {string} about
 * @property {(client: Attempt, report: ReportSpec) => Promise<void>} run
 *
 * @typedef {object} Job
 * @property {string} status
 * @property {{ step: number, steps: number }} progress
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
      const reply = await client.request({ url: "/reports/inline", method: "POST", body });
      client.learn("completed", { csv: await reply.text() });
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
        const [delivery] = (await client.retrying(() => client.checkSink(id))).deliveries;
        if (delivery) {
          const { type, data } = delivery.payload;
          return client.learn(data.status, data, `webhook ${type} arrived, with a good signature`);
        }
        await client.sleep(SINK_EVERY_MS);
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
 * @param {Attempt} client
 * @param {string} route
 * @param {ReportSpec} body
 * @returns {Promise<string>} the job's id
 */
async function submit(client, route, body) {
  const reply = await client.request({ url: `/reports/${route}`, method: "POST", body });
  client.show("accepted");
  return (await reply.json()).id;
}

/**
 * @param {Attempt} client
 * @param {string} route
 * @param {ReportSpec} report
 */
async function submitAndForget(client, route, report) {
  await submit(client, route, report);
  client.show("outcome unknown", "warn");
}

/**
 * @param {Attempt} client
 * @param {string} id
 * @param {Record<string, string>} headers
 */
async function poll(client, id, headers) {
  for (;;) {
    const reply = await client.retrying(() => client.request({ url: `/jobs/${id}`, headers }));
    /** @type {Job} */
    const job = await reply.json();
    client.note("poll", `${job.status}, step ${job.progress.step} of ${job.progress.steps}`);
    if (!["queued", "running"].includes(job.status)) return client.learn(job.status, job);
    client.showProgress(job.progress);
    if (!headers.Prefer) await client.sleep(1000 * Number(reply.headers.get("Retry-After") ?? 1));
  }
}
