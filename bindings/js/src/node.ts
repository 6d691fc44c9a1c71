// The entry file for Node.
import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";

import { runtimeOn } from "./runtime.js";

export * from "./surface.js";

/** The file is opened on the first read, so an error always has a reader to go to. */
async function* fileChunks(path: string | URL): AsyncIterable<Uint8Array> {
  yield* createReadStream(path, { highWaterMark: 1 << 18 }) as AsyncIterable<Uint8Array>;
}

export const { load, prepareImage } = runtimeOn({
  cores: availableParallelism(),

  compile: async (isa) =>
    WebAssembly.compile(await readFile(new URL(`./lite-${isa}.wasm`, import.meta.url))),

  async open(location, signal) {
    const text = String(location);
    if (/^(https?|data|blob):/i.test(text)) return fetch(location, { signal: signal ?? null });
    return fileChunks(/^file:/i.test(text) ? new URL(text) : location);
  },

  startWorker() {
    // The program's own flags, such as --input-type, may not suit a worker.
    const worker = new Worker(new URL("./node_worker.js", import.meta.url), { execArgv: [] });
    const ready = new Promise<boolean>((resolve) => {
      worker.once("message", resolve).on("error", () => resolve(false));
    });
    void ready.then(() => worker.unref()); // An idle worker does not keep the process alive.
    return Object.assign(worker, { ready });
  },
});
