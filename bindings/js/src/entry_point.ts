// One of a model's entry points, which the C API holds as a predictor of its own.
import type { Pointer } from "./abi.js";
import type { Engine } from "./engine.js";
import { LiteError } from "./errors.js";
import {
  TENSOR,
  checkInput,
  readTensor,
  shapeAt,
  typeAt,
  writeTensor,
  type ElementType,
  type InputTensor,
  type Tensor,
} from "./tensors.js";

/** An integer `q` stands for `(q - zeroPoint) * scale`. With several, they lie along `axis`. */
export interface Quantization {
  scales: number[];
  zeroPoints: number[];
  axis: number;
}

/** What the model declares. A size that can vary is -1. */
export interface TensorInfo {
  name: string;
  type: ElementType;
  shape: number[];
  quantization?: Quantization;
}

export type Feeds = Readonly<Record<string, InputTensor>>;
export type Outputs = Record<string, Tensor>;

export class EntryPoint {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  // Aliases join the names as they are met.
  readonly #indices: Map<string, number>;

  constructor(
    private readonly engine: Engine,
    readonly handle: Pointer,
  ) {
    this.inputs = this.#describe("input");
    this.outputs = this.#describe("output");
    this.#indices = new Map(this.inputs.map(({ name }, index) => [name, index]));
  }

  #describe(side: "input" | "output"): TensorInfo[] {
    const { engine, handle } = this;
    const { api, scratch } = engine;
    return Array.from({ length: api[`lite_${side}_count`](handle) }, (_, index) => {
      engine.check(api[`lite_describe_${side}`](handle, index, scratch));
      const info: TensorInfo = {
        name: engine.text(engine.word(scratch + TENSOR.name)),
        type: typeAt(engine, scratch),
        shape: shapeAt(engine, scratch),
      };
      engine.check(api[`lite_${side}_quantization`](handle, index, scratch));
      const count = engine.word(scratch);
      if (count) {
        const zeroPoints = new BigInt64Array(engine.buffer, engine.word(scratch + 8), count);
        info.quantization = {
          scales: [...new Float64Array(engine.buffer, engine.word(scratch + 4), count)],
          zeroPoints: [...zeroPoints].map(Number),
          axis: engine.word(scratch + 12) | 0,
        };
      }
      return info;
    });
  }

  #indexOf(name: string): number {
    let index = this.#indices.get(name);
    if (index === undefined) {
      const { engine } = this;
      engine.withBlocks((lend) => {
        engine.check(engine.api.lite_find_input(this.handle, lend(name), engine.scratch));
      });
      this.#indices.set(name, (index = engine.word(engine.scratch)));
    }
    return index;
  }

  run(feeds: Feeds): Outputs {
    const { engine, handle } = this;
    const { api, scratch } = engine;
    if (Object(feeds) !== feeds || Array.isArray(feeds) || ArrayBuffer.isView(feeds)) {
      throw new LiteError("argument", "the feeds must be an object, with a tensor for each input");
    }
    const given = new Set<number>();
    for (const [name, feed] of Object.entries(feeds)) {
      const index = this.#indexOf(name);
      if (given.has(index)) throw new LiteError("argument", `input '${name}' is given twice`);
      given.add(index);
      const input = checkInput(name, feed);
      const shape = engine.setLongs(scratch, input.shape);
      engine.check(api.lite_resize_input(handle, index, shape, input.shape.length));
      engine.check(api.lite_get_input(handle, index, scratch));
      writeTensor(engine, scratch, name, input);
    }
    // The C API would use the last run's value.
    const missing = this.inputs.find((_, index) => !given.has(index));
    if (missing) throw new LiteError("argument", `input '${missing.name}' is missing`);
    engine.check(api.lite_run(handle));
    return Object.fromEntries(
      this.outputs.map(({ name }, index) => {
        engine.check(api.lite_get_output(handle, index, scratch));
        return [name, readTensor(engine, scratch)];
      }),
    );
  }
}
