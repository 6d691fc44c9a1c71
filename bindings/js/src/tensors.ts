// Moves tensors between JavaScript's arrays and the module's memory.
import type { Pointer } from "./abi.js";
import type { Engine } from "./engine.js";
import { LiteError } from "./errors.js";
import { fromFloat16, toFloat16 } from "./float16.js";

// In the order of `lite_dtype`.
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
} as const;

export type ElementType = keyof typeof ARRAYS;
export const ELEMENT_TYPES = Object.keys(ARRAYS) as ElementType[];

export type TypedArray =
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array
  | Int32Array
  | Uint32Array
  | Int16Array
  | Uint16Array
  | Int8Array
  | Uint8Array;

/** Dense and row-major. A `bool` is a Uint8Array, and a `float16` is widened to a Float32Array. */
export interface Tensor {
  data: TypedArray;
  shape: number[];
}

/** An array of the input's own type is copied. Any other is converted, if its values fit. */
export interface InputTensor {
  data: ArrayLike<number | bigint | boolean>;
  shape: readonly number[];
}

const MAX_RANK = 8;
/** The fields of `lite_tensor`. */
export const TENSOR = { name: 0, type: 4, rank: 8, shape: 16, data: 80, bytes: 84, end: 88 };

export function typeAt(engine: Engine, tensor: Pointer): ElementType {
  return ELEMENT_TYPES[engine.word(tensor + TENSOR.type)] as ElementType;
}

export function shapeAt(engine: Engine, tensor: Pointer): number[] {
  const shape = [];
  for (let axis = 0, rank = engine.word(tensor + TENSOR.rank); axis < rank; ++axis) {
    shape.push(engine.long(tensor + TENSOR.shape + 8 * axis));
  }
  return shape;
}

function elementsAt(engine: Engine, tensor: Pointer, type: ElementType): TypedArray {
  const count = engine.word(tensor + TENSOR.bytes) / ARRAYS[type].BYTES_PER_ELEMENT;
  const start = count ? engine.word(tensor + TENSOR.data) : 0;
  return new ARRAYS[type](engine.buffer as ArrayBuffer, start, count);
}

/** A copy, which outlives the next run. */
export function readTensor(engine: Engine, tensor: Pointer): Tensor {
  const type = typeAt(engine, tensor);
  const elements = elementsAt(engine, tensor, type);
  const data =
    type === "float16" ? Float32Array.from(elements as Uint16Array, fromFloat16) : elements.slice();
  return { data, shape: shapeAt(engine, tensor) };
}

/** The number of elements. `what` names the shape's owner. */
export function checkShape(what: string, shape: readonly number[]): number {
  const isSize = (size: number) => Number.isSafeInteger(size) && size >= 0;
  if (shape.length > MAX_RANK || ![...shape].every(isSize)) {
    throw new LiteError(
      "argument",
      `${what}: a shape is up to ${MAX_RANK} whole numbers, none negative, got [${shape.join(", ")}]`,
    );
  }
  return shape.reduce((count, size) => count * size, 1);
}

export function checkInput(name: string, input: unknown): InputTensor {
  const { data, shape } = (input ?? {}) as Partial<InputTensor>;
  const isArray = Array.isArray(data) || (ArrayBuffer.isView(data) && "length" in data);
  if (!data || !isArray || !Array.isArray(shape)) {
    throw new LiteError("argument", `input '${name}' must be { data, shape }, with two arrays`);
  }
  const count = checkShape(`input '${name}'`, shape as number[]);
  if (data.length !== count) {
    throw new LiteError(
      "argument",
      `input '${name}': shape [${shape.join(", ")}] has ${count} elements, got ${data.length}`,
    );
  }
  return { data, shape };
}

/** What to store for `value`, or undefined if it is not a number of that kind. */
function converted(value: unknown, type: ElementType): number | bigint | undefined {
  if (typeof value !== "number" && typeof value !== "bigint" && typeof value !== "boolean")
    return undefined;
  const number = Number(value);
  if (type === "float16") return toFloat16(number);
  if (type === "bool") return number === 0 || number === 1 ? number : undefined;
  if (type !== "int64" && type !== "uint64") return number;
  if (typeof value === "bigint") return value;
  return Number.isSafeInteger(number) ? BigInt(number) : undefined;
}

export function writeTensor(
  engine: Engine,
  tensor: Pointer,
  name: string,
  { data }: InputTensor,
): void {
  const type = typeAt(engine, tensor);
  const elements = elementsAt(engine, tensor, type);
  if (type !== "bool" && (data as object) instanceof ARRAYS[type]) {
    (elements as Float32Array).set(data as Float32Array);
    return;
  }
  const isFloat = type.startsWith("float");
  for (let i = 0; i < data.length; ++i) {
    const value = converted(data[i], type);
    if (value !== undefined) elements[i] = value;
    // An integer array wraps and truncates in silence.
    if (value === undefined || !(isFloat || elements[i] === value)) {
      throw new LiteError(
        "argument",
        `input '${name}' is ${type}, which cannot hold element ${i}: ${String(data[i])}`,
      );
    }
  }
}
