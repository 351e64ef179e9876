// Reads a report's progress as a gRPC server stream. It needs no .proto file: the lab describes
// its service by reflection.
//
//   k6 run k6/grpc.js
//
// Its settings are described in reports.js.

import grpc from "k6/net/grpc";
import { BASE_URL } from "./lib.js";
import { optionsFor, REPORT, TIMEOUT, timed } from "./reports.js";

export { requireLab as setup } from "./lib.js";

export const options = optionsFor("grpc");

const client = new grpc.Client();
let connected = false;

/** @param {(completed: boolean) => void} ended */
function stream(ended) {
  if (!connected) {
    const [scheme, address = ""] = BASE_URL.toLowerCase().split("://");
    client.connect(address, { plaintext: scheme === "http", reflect: true, timeout: TIMEOUT });
    connected = true;
  }
  let completed = false;
  const events = new grpc.Stream(client, "starvelab.v1.Reports/Stream", { timeout: TIMEOUT });
  events.on("data", (event) => {
    completed = event !== undefined && "completed" in event;
  });
  events.on("error", () => ended(false));
  events.on("end", () => ended(completed));
  events.write(REPORT);
  events.end();
}

export default timed(() => new Promise(stream).catch(() => false));
