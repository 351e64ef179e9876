// A report's progress as a gRPC server stream, followed to its end. It needs no .proto file: the
// lab describes its service by reflection.
//
//   k6 run k6/grpc.js
//
// Settings: BASE_URL, RATE (5), DURATION (20s), STEPS (10), STEP (1500ms), FAIL_AT (none).

import { Rate, Trend } from "k6/metrics";
import grpc from "k6/net/grpc";
import {
  arrivals,
  BASE_URL,
  commonOptions,
  commonThresholds,
  count,
  duration,
  now,
} from "./lib.js";

export { requireLab as setup } from "./lib.js";

const STEPS = count("STEPS", 10);
const STEP = duration("STEP", "1500ms");
const PATIENCE = STEPS * STEP + 10_000;
const request = {
  steps: STEPS,
  step: `${STEP}ms`,
  ...(__ENV.FAIL_AT && { failAt: count("FAIL_AT", 1) }),
};

const jobDuration = new Trend("job_duration", true);
const jobFailed = new Rate("job_failed");
const client = new grpc.Client();
let connected = false;

export const options = {
  ...commonOptions,
  scenarios: {
    grpc: arrivals({
      exec: "follow",
      rate: count("RATE", 5),
      duration: duration("DURATION", "20s"),
      longest: PATIENCE,
      tags: { load: "grpc" },
    }),
  },
  thresholds: { ...commonThresholds, job_failed: ["rate<0.01"] },
};

export async function follow() {
  const began = now();
  const completed = await stream().catch(() => false);
  jobFailed.add(!completed);
  if (completed) jobDuration.add(now() - began);
}

/** @returns {Promise<boolean>} whether the result came */
function stream() {
  return new Promise((resolve, reject) => {
    if (!connected) {
      const [scheme, address = ""] = BASE_URL.toLowerCase().split("://");
      client.connect(address, { plaintext: scheme === "http", reflect: true, timeout: "10s" });
      connected = true;
    }
    let completed = false;
    const events = new grpc.Stream(client, "starvelab.v1.Reports/Stream", { timeout: PATIENCE });
    events.on("data", (event) => {
      completed = event !== undefined && "completed" in event;
    });
    events.on("error", reject);
    events.on("end", () => resolve(completed));
    events.write(request);
    events.end();
  });
}
