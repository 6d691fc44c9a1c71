// Each export takes the package and the URL of the project's models, and runs in Node and in a page.

const shown = (value) =>
  JSON.stringify(value, (_, each) => {
    if (ArrayBuffer.isView(each)) return [each.constructor.name, ...each];
    return typeof each === "bigint" || (typeof each === "number" && !isFinite(each))
      ? `${each}`
      : each;
  });

function same(actual, expected) {
  if (shown(actual) !== shown(expected))
    throw new Error(`${shown(actual)} is not ${shown(expected)}`);
}

async function refuses(call, code, pattern) {
  const error = await (async () => call())().then(
    () => new Error("it was accepted"),
    (error) => error,
  );
  if (error.code !== code || !pattern.test(error.message)) {
    throw new Error(`expected ${code} ${pattern}, got ${error.code} ${error.message}`);
  }
  same([error instanceof Error, error.name], [true, "LiteError"]);
}

const bytesOf = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());
const vector = (data) => ({ data, shape: [data.length] });
const scalar = (value) => ({ data: [value], shape: [] });

async function works(dense, rows = 1) {
  const data = new Float32Array(3 * rows).map((_, i) => (i % 3 ? 0 : i + 1));
  const expected = new Float32Array(2 * rows).map((_, i) => (3 * (i >> 1) + 1) * (1 + (i % 2)));
  same(await dense.run({ x: { data, shape: [rows, 3] } }), {
    y: { data: expected, shape: [rows, 2] },
  });
}

export async function describesAndRunsFreeSizes({ load }, site) {
  const dense = await load(`${site}dense.lite`, { threads: 1 });
  same([dense.inputNames, dense.outputNames, dense.threads], [["x"], ["y"], 1]);
  same(dense.inputs, [{ name: "x", type: "float32", shape: [-1, 3] }]);
  const { y } = await dense.run({ x: { data: [1, 0, 0], shape: [1, 3] } });
  for (const rows of [500, 0, 2, 500]) await works(dense, rows);
  dense.shrink();
  await works(dense);
  dense.dispose();
  dense.dispose();
  same([y.data, y.data.buffer instanceof ArrayBuffer], [Float32Array.of(1, 2), true]);
  await refuses(() => works(dense), "argument", /has been disposed/);
}

export async function loadsEveryKindOfSource({ load }, site) {
  const url = `${site}dense.lite`;
  const bytes = await bytesOf(url);
  const padded = Uint8Array.of(9, ...bytes, 9);
  const trickle = new ReadableStream({
    start(stream) {
      for (let at = 0; at < bytes.length; at += 7) stream.enqueue(bytes.slice(at, at + 7));
      stream.close();
    },
  });
  const views = [bytes, bytes.buffer, padded.subarray(1, -1), new DataView(bytes.buffer)];
  for (const source of [
    url,
    new URL(url),
    await fetch(url),
    new Response(trickle),
    new Blob([bytes]),
    ...views,
  ]) {
    const steps = [];
    await works(await load(source, { onProgress: (...step) => steps.push(step) }));
    same(steps.at(-1), [bytes.length, bytes.length]);
  }
}

export async function refusesWrongInputs({ load }, site) {
  const dense = await load(`${site}dense.lite`);
  const x = { data: new Float32Array(3), shape: [1, 3] };
  await works(dense);
  for (const [feeds, pattern] of [
    [{ x: { data: new Float32Array(4), shape: [1, 4] } }, /input 'x': axis 1 must be 3, got 4/],
    [{ x: { ...x, shape: [3] } }, /input 'x'/],
    [{ x: { ...x, shape: [2, 3] } }, /input 'x': shape \[2, 3\] has 6 elements, got 3/],
    [{ x: { ...x, shape: [-1, -3] } }, /whole numbers, none negative/],
    [{ x: { ...x, shape: [1.5, 2] } }, /whole numbers/],
    [{ x: { ...x, shape: [...Array(40).fill(1), 3] } }, /up to 8/],
    [{ x: { ...x, data: [1, "2", 3] } }, /cannot hold element 1/],
    [{ x: x.data }, /must be \{ data, shape \}/],
    [{ x, z: x }, /no input 'z': its inputs are 'x'/],
    [{}, /input 'x' is missing/],
    [[x], /must be an object/],
    [undefined, /must be an object/],
  ]) {
    await refuses(() => dense.run(feeds), "argument", pattern);
    await works(dense);
  }
  await refuses(() => dense.run({ x }, { entry: "nope" }), "argument", /no entry point 'nope'/);
  await refuses(() => load(`${site}dense.lite`, { threads: -1 }), "argument", /threads must be/);
  await refuses(() => load(`${site}dense.lite`, { thread: 1 }), "argument", /no option 'thread'/);
  await refuses(() => load(`${site}dense.lite`, { isa: "avx2" }), "argument", /simd128, relaxed/);
  await refuses(() => load(7), "argument", /must be a URL/);
}

export async function convertsOnlyWhatFits({ load }, site) {
  const types = await load(`${site}types.lite`);
  const feeds = {
    half: vector([
      1 + 2 ** -11,
      1 + 3 * 2 ** -11,
      -(2 ** -24),
      2 ** -25,
      65519,
      -65520,
      NaN,
      2047.9,
    ]),
    long: vector([2n ** 62n + 1n, -5, 2 ** 40]),
    byte: vector(Uint8ClampedArray.of(0, 255)),
    flag: vector([true, false, 1]),
  };
  const outputs = await types.run(feeds);
  same(Object.keys(outputs), ["__proto__", "long2", "byte2", "flag2"]);
  same(
    Object.values(outputs).map(({ data }) => data),
    [
      Float32Array.of(1, 1 + 2 ** -9, -(2 ** -24), 0, 65504, -Infinity, NaN, 2048),
      BigInt64Array.of(2n ** 62n + 1n, -5n, 2n ** 40n),
      Uint8Array.of(0, 255),
      Uint8Array.of(1, 0, 1),
    ],
  );
  for (const [name, data] of [
    ["long", [0.5]],
    ["long", [2 ** 53]],
    ["long", [2n ** 63n]],
    ["byte", [256]],
    ["byte", Int8Array.of(-1)],
    ["byte", Float32Array.of(0.5)],
    ["byte", [NaN]],
    ["flag", Uint8Array.of(2)],
  ]) {
    await refuses(
      () => types.run({ ...feeds, [name]: vector(data) }),
      "argument",
      /cannot hold element 0/,
    );
  }
}

export async function refusesDamagedFiles({ load }, site) {
  const dense = await load(`${site}dense.lite`);
  const bytes = await bytesOf(`${site}wide.lite`);
  const flipped = (at) => bytes.map((byte, i) => (i === at ? byte ^ 16 : byte));
  for (const [source, pattern] of [
    [new Uint8Array(), /^cannot load the model: /],
    [bytes.subarray(0, 30), /^cannot load the model: /],
    [bytes.subarray(0, 5000), /cut off: it has 5000 of \d+ bytes/],
    [new Blob([bytes, "extra"]), /5 bytes follow its end/],
    [flipped(36), /header is damaged/],
    [flipped(100), /graph is damaged/],
    [flipped(bytes.length - 500000), /weights are damaged/],
    [flipped(bytes.length - 1), /weights are damaged/],
    [`${site}index.html`, /^cannot load 'http.*index.html': .*not a .lite file/],
  ]) {
    await refuses(() => load(source), "file", pattern);
  }
  await works(dense);
}

export async function reportsFailedDownloads({ load }, site) {
  await refuses(() => load(`${site}absent.lite`), "file", /absent.lite': the server answered 404/);
  const bytes = await bytesOf(`${site}wide.lite`);
  const broken = new ReadableStream({
    start: (stream) => stream.enqueue(bytes.slice(0, 5000)),
    pull: (stream) => stream.error(new TypeError("the line went dead")),
  });
  await refuses(() => load(new Response(broken)), "file", /the model: the line went dead/);
  const stopper = new AbortController();
  const stopping = load(`${site}wide.lite`, { signal: stopper.signal });
  stopper.abort();
  same(await stopping.catch((error) => error.name), "AbortError");
  await works(await load(`${site}dense.lite`));
}

export async function survivesALackOfMemory({ load }, site) {
  const filling = await load(`${site}filling.lite`);
  await refuses(() => filling.run({ size: vector([2 ** 31]) }), "memory", /out of memory/);
  same((await filling.run({ size: vector([2]) })).y, vector(Float32Array.of(0, 0)));

  // Downloads that stall hold their room, untouched, until the module's 4 GB are gone.
  const header = (await bytesOf(`${site}dense.lite`)).slice(0, 64);
  const fields = new DataView(header.buffer);
  fields.setBigUint64(32, 1_300_000_000n, true);
  let crc = ~0;
  for (let bit = 0; bit < 480; ++bit)
    crc = (crc >>> 1) ^ ((crc ^ (header[bit >> 3] >> (bit % 8))) & 1 ? 0xedb88320 : 0);
  fields.setInt32(60, ~crc, true);
  const streams = [];
  const stalled = () =>
    new Response(
      new ReadableStream({ start: (stream) => (streams.push(stream), stream.enqueue(header)) }),
    );
  const loads = [];
  for (let i = 0; i < 3; ++i)
    await new Promise((onProgress) => loads.push(load(stalled(), { onProgress })));
  await refuses(() => load(stalled()), "memory", /out of memory: could not allocate 1300\d+ bytes/);
  await refuses(() => filling.run({ size: vector([2 ** 27]) }), "memory", /out of memory/);
  // These lie above 2 GB, where a pointer is negative to JavaScript.
  const wide = await load(`${site}wide.lite`, { threads: 2 });
  const { y } = await wide.run({ x: { data: new Float32Array(512 * 512), shape: [512, 512] } });
  same([y.shape, y.data.some(Boolean)], [[512, 512], false]);
  await works(await load(`${site}dense.lite`));
  for (const [i, loading] of loads.entries()) {
    streams[i].close();
    await refuses(() => loading, "file", /cut off/);
  }
}

export async function holdsAModelOnce({ load }, site) {
  const before = (await load(`${site}dense.lite`, { threads: 1 })).memoryBytes;
  const { length } = await bytesOf(`${site}wide.lite`);
  let last;
  for (let i = 0; i < 10; ++i) {
    last = await load(`${site}wide.lite`, { threads: 1 });
    (globalThis.kept ??= []).push(last);
  }
  same(Math.abs((last.memoryBytes - before) / length - 10) < 1, true);
}

export async function keepsMemoryFlatOverAThousandLoads({ load }, site) {
  const [wide, cached] = await Promise.all(
    ["wide", "cached"].map((name) => bytesOf(`${site}${name}.lite`)),
  );
  const x = { data: new Float32Array(8 * 512), shape: [8, 512] };
  const sizes = [];
  for (let i = 0; i < 1000; ++i) {
    const [first, second] = [await load(wide, { threads: 2 }), await load(cached)];
    await first.run({ x });
    await second.run({ tokens: vector([1, 2]), gain: scalar(1) }, { entry: "encode" });
    await refuses(() => first.run({ z: x }), "argument", /no input/);
    await refuses(() => load(cached.subarray(0, 900)), "file", /cut off/);
    sizes.push(first.memoryBytes);
    first.dispose();
    second.dispose();
  }
  // The memory grows by 64 KB at a time, so this sees a leak of 70 bytes in a round.
  same(sizes.at(-1), sizes[10]);
}

export async function keepsStateBetweenEntryPoints({ load }, site) {
  const [sums, other] = [await load(`${site}stateful.lite`), await load(`${site}stateful.lite`)];
  same([sums.entryNames, sums.metadata], [["add", "read", "set"], { about: "sums" }]);
  const total = async (predictor) => [
    ...(await predictor.run({}, { entry: "read" }))["total now"].data,
  ];
  const x = vector([1, 1, 1, 1]);
  await sums.run({ x, at: scalar(0) });
  same((await sums.run({ term: x, at: scalar(3) })).y.data, Float32Array.of(6));
  await refuses(() => sums.run({ x, at: scalar(9) }), "run", /9/);
  await refuses(() => sums.run({ x, term: x, at: scalar(0) }), "argument", /given twice/);
  same(
    [await total(sums), await total(other)],
    [
      [3, 4, 5, 6],
      [1, 2, 3, 4],
    ],
  );
  const quantization = { scales: [0.5, 0.25, 2, 1], zeroPoints: [1, 0, -3, 0], axis: 0 };
  same(sums.signature("set").inputs, [{ name: "steps", type: "int8", shape: [4], quantization }]);
  await sums.run({ steps: vector(Int8Array.of(3, 4, 0, -7)) }, { entry: "set" });
  same(await total(sums), [1, 1, 6, -7]);
  sums.resetState();
  same(await total(sums), [1, 2, 3, 4]);
}

export async function appendsToCaches({ load }, site) {
  const decoder = await load(`${site}cached.lite`, { capacities: { context: 4 } });
  const last = async (...tokens) =>
    (await decoder.run({ tokens: vector(tokens), rows: vector([tokens.length - 1]) })).y;
  const whole = await last(1, 2, 3);
  same(decoder.sequences.context, { length: 3, capacity: 4, limit: 100000 });
  await refuses(() => last(4, 5), "run", /context/);
  decoder.rewind("context", 2);
  same(await last(3), whole);
  decoder.resetState();
  same(shown(await last(3)) === shown(whole), false);
}

export async function preparesPictures({ prepareImage }) {
  const picture = { data: Uint8ClampedArray.of(10, 20, 30, 0, 40, 50, 60, 0), width: 2, height: 1 };
  same(
    await prepareImage(picture, [1, 3, 1, 2], { mean: [10, 20, 20], scale: 0.5, mirror: true }),
    {
      data: Float32Array.of(15, 0, 15, 0, 20, 5),
      shape: [1, 3, 1, 2],
      placed: [0, 0, 2, 1],
    },
  );
  const boxed = {
    type: "uint8",
    layout: "nhwc",
    bgr: true,
    rotation: 90,
    fit: "letterbox_top_left",
    fill: 7,
  };
  same(await prepareImage(picture, [2, 2, 3], boxed), {
    data: Uint8Array.of(30, 20, 10, 7, 7, 7, 60, 50, 40, 7, 7, 7),
    shape: [2, 2, 3],
    placed: [0, 0, 1, 2],
  });
  same((await prepareImage(picture, [3, 2, 2], { crop: [1, 0, 1, 1] })).data[0], 40);
  await refuses(() => prepareImage({ ...picture, height: 2 }, [3, 2, 2]), "argument", /bytes/);
  await refuses(() => prepareImage(picture, [3, 2, 2], { fit: "fill" }), "argument", /fit must be/);
}
