import { parentPort } from "node:worker_threads";

import { threadServer } from "./serve_thread.js";

const serve = threadServer((isReady) => parentPort?.postMessage(isReady));
parentPort?.on("message", serve);
