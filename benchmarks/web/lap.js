// One engine's turn on one model, in a page that has loaded nothing else.

const ARRAYS = {
  float32: Float32Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int8: Int8Array,
  uint8: Uint8Array,
};

// Each gives a function that goes from the page's arrays to the outputs' arrays.
const ENGINES = {
  async lite(url, feeds, threads, isa) {
    const { load } = await import("/lite/browser.js");
    const predictor = await load(url, { threads, isa });
    if (predictor.threads !== threads) throw new Error(`Lite has ${predictor.threads} threads`);
    return async () => Object.values(await predictor.run(feeds)).map(({ data }) => data);
  },

  async onnxruntime(url, feeds, threads) {
    const ort = await import("./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs");
    ort.env.wasm.numThreads = threads;
    const session = await ort.InferenceSession.create(url, { logSeverityLevel: 3 });
    const tensors = Object.fromEntries(
      Object.entries(feeds).map(([name, x]) => [name, new ort.Tensor(x.type, x.data, x.shape)]),
    );
    return async () => Object.values(await session.run(tensors)).map(({ data }) => data);
  },

  async litert(url, feeds, threads) {
    const litert = await import("./node_modules/@litertjs/core/dist/index.js");
    const folder = "/node_modules/@litertjs/core/wasm/";
    await litert.loadLiteRt(folder, { threads: threads > 1 });
    const options = { accelerator: "wasm", cpuOptions: { numThreads: threads } };
    const model = await litert.loadAndCompile(url, options);
    return async () => {
      const inputs = Object.values(feeds).map((x) => new litert.Tensor(x.data, x.shape));
      const outputs = await model.run(inputs);
      const arrays = outputs.map((tensor) => tensor.toTypedArray());
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return arrays;
    };
  },
};

async function timesOf(run, seconds, least) {
  const times = [];
  for (
    const end = performance.now() + 1000 * seconds;
    performance.now() < end || times.length < least;
  ) {
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

export async function lap({ engine, url, inputs, threads, seconds, isa }) {
  const feeds = {};
  for (const { name, type, shape, file } of inputs) {
    feeds[name] = { type, shape, data: new ARRAYS[type](await (await fetch(file)).arrayBuffer()) };
  }
  const start = performance.now();
  const run = await ENGINES[engine](url, feeds, threads, isa);
  await run();
  const startMs = performance.now() - start;
  // The browser optimizes hot code in the background, and a pause lets it finish.
  await timesOf(run, seconds, 1);
  await new Promise((resolve) => setTimeout(resolve, 150));
  const times = await timesOf(run, seconds, 3);
  const outputs = (await run()).map((data) =>
    new Uint8Array(Float32Array.from(data, Number).buffer).toBase64(),
  );
  return { start_ms: startMs, run_ms: times[times.length >> 1], outputs };
}
