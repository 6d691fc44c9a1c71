// The entry file for pages and their workers. Bundlers find the other files by these spellings of
// `new URL` and `new Worker`.
import { checkedResponse } from "./model_bytes.js";
import { runtimeOn } from "./runtime.js";

export * from "./surface.js";

export const { load, prepareImage } = runtimeOn({
  cores: globalThis.crossOriginIsolated ? navigator.hardwareConcurrency : 1,

  async compile(isa) {
    const url =
      isa === "relaxed"
        ? new URL("./lite-relaxed.wasm", import.meta.url)
        : new URL("./lite-simd128.wasm", import.meta.url);
    const response = await checkedResponse(await fetch(url));
    // Only a module that is served under its own type can be compiled as it arrives.
    return response.headers.get("content-type") === "application/wasm"
      ? WebAssembly.compileStreaming(response)
      : WebAssembly.compile(await response.arrayBuffer());
  },

  open: (location, signal) => fetch(location, { signal: signal ?? null }),

  startWorker() {
    const worker = new Worker(new URL("./browser_worker.js", import.meta.url), { type: "module" });
    const ready = new Promise<boolean>((resolve) => {
      worker.onmessage = (event: MessageEvent<boolean>) => resolve(event.data);
      worker.onerror = () => resolve(false);
    });
    return Object.assign(worker, { ready });
  },
});
