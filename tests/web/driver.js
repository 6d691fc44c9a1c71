// Speaks the protocol of tests/capi/driver.c, so that the C API's samples serve here too.

const ARRAYS = {
  float32: Float32Array,
  int64: BigInt64Array,
  int32: Int32Array,
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  float64: Float64Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  int16: Int16Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
};

/** Of a value that is exactly a float16. */
function float16Bits(value) {
  const sign = 1 / value < 0 || value < 0 ? 0x8000 : 0;
  if (!Number.isFinite(value)) return value !== value ? 0x7e00 : sign | 0x7c00;
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
  return sign | (((exponent + 14) << 10) + Math.abs(value) * 2 ** (10 - exponent));
}

export async function serve(open, request) {
  let at = 0;
  const take = (Kind, count) =>
    new Kind(new Uint8Array(request.subarray(at, (at += count * Kind.BYTES_PER_ELEMENT))).buffer);
  const numbers = (count) => Array.from(take(BigInt64Array, count), Number);
  const reply = [];
  while (at < request.length) {
    const path = new TextDecoder().decode(take(Uint8Array, request.indexOf(10, at) + 1 - at));
    const [threads, runs] = numbers(2);
    const predictor = await open(path.trimEnd(), threads);
    if (predictor.threads !== threads) throw new Error(`it has ${predictor.threads} threads`);
    reply.push(`${predictor.isa}\n`);
    for (let run = 0; run < runs; ++run) {
      const feeds = {};
      for (const { name, type } of predictor.inputs) {
        const shape = numbers(numbers(1)[0]);
        feeds[name] = {
          shape,
          data: take(
            ARRAYS[type],
            shape.reduce((a, b) => a * b, 1),
          ),
        };
      }
      const outputs = await predictor.run(feeds);
      reply.push(`${predictor.outputs.length}\n`);
      for (const { name, type } of predictor.outputs) {
        const { data, shape } = outputs[name];
        const stored = type === "float16" ? Uint16Array.from(data, float16Bits) : data;
        reply.push(
          `${Object.keys(ARRAYS).indexOf(type)} ${stored.byteLength} ${shape.join(" ")}\n`,
          stored,
        );
      }
    }
    predictor.dispose();
  }
  return new Uint8Array(await new Blob(reply).arrayBuffer());
}
