// Pictures to inputs, through `lite_prepare_image`.
import type { Engine } from "./engine.js";
import { LiteError, checkOptions, choice, wholeNumber } from "./errors.js";
import { ELEMENT_TYPES, TENSOR, checkShape, readTensor, type Tensor } from "./tensors.js";

/** Rows of RGBA bytes, as in an ImageData. */
export interface Picture {
  data: Uint8ClampedArray | Uint8Array;
  width: number;
  height: number;
}

export type Rect = [x: number, y: number, width: number, height: number];

/** One number for all channels, or one for each, in the input's order. */
export type PerChannel = number | readonly number[];

const FITS = ["stretch", "cover", "letterbox", "letterbox_top_left"] as const;
const LAYOUTS = ["auto", "nchw", "nhwc"] as const;
const TYPES = ["float32", "uint8", "int8"] as const;

/** These apply in their order. docs/pictures.md describes them. */
export interface PictureOptions {
  crop?: Readonly<Rect>;
  rotation?: number;
  mirror?: boolean;
  fit?: (typeof FITS)[number];
  fill?: PerChannel;
  mean?: PerChannel;
  scale?: PerChannel;
  bgr?: boolean;
  layout?: (typeof LAYOUTS)[number];
  type?: (typeof TYPES)[number];
}

export interface PreparedPicture extends Tensor {
  /** Where the crop lies in the input, which maps a detector's boxes back. */
  placed: Rect;
}

const OPTIONS = "crop rotation mirror fit fill mean scale bgr layout type".split(" ");
const RGBA = 2; // LITE_PIXELS_RGBA

const int32 = (what: string, value: unknown) => wholeNumber(what, value, -(2 ** 31), 2 ** 31 - 1);

/** The bits of three floats. */
function channelWords(what: string, value: PerChannel): number[] {
  const values = [value].flat();
  if (![1, 3].includes(values.length) || !values.every(Number.isFinite)) {
    throw new LiteError(
      "argument",
      `${what} must be one number or three, got ${values.join(", ")}`,
    );
  }
  const floats = Float32Array.from([0, 1, 2], (i) => values[i % values.length] ?? 0);
  return [...new Uint32Array(floats.buffer)];
}

function optionWords(options: PictureOptions): number[] {
  checkOptions(options, OPTIONS);
  const { crop = [0, 0, 0, 0], rotation = 0, fill = 0, mean = 0, scale = 1 } = options;
  // The C API would take it for 1.
  if ([scale].flat().includes(0)) throw new LiteError("argument", "a scale must not be 0");
  return [
    ...[0, 1, 2, 3].map((i) => int32("each of crop's four numbers", crop[i])),
    int32("rotation", rotation),
    options.mirror ? 1 : 0,
    choice("fit", options.fit ?? "stretch", FITS),
    ...channelWords("fill", fill),
    ...channelWords("mean", mean),
    ...channelWords("scale", scale),
    options.bgr ? 1 : 0,
    choice("layout", options.layout ?? "auto", LAYOUTS),
    0,
  ];
}

export function preparePicture(
  engine: Engine,
  { data, width, height }: Picture,
  shape: readonly number[],
  options: PictureOptions,
): PreparedPicture {
  const words = optionWords(options);
  const { type = "float32" } = options;
  const bytes = checkShape("the input", shape) * (choice("type", type, TYPES) ? 1 : 4);
  if (!ArrayBuffer.isView(data) || data.BYTES_PER_ELEMENT !== 1) {
    throw new LiteError("argument", "the picture must be an ImageData, or RGBA bytes like one");
  }
  const size = [int32("the picture's width", width), int32("the picture's height", height)];
  return engine.withBlocks((lend) => {
    const [pixels, result, input] = [lend(data.length), lend(bytes), engine.scratch];
    engine.bytes(pixels, data.length).set(data);
    engine.bytes(result, bytes).fill(0);
    const image = engine.setWords(lend(44), [
      44,
      RGBA,
      ...size,
      0,
      pixels,
      data.length,
      0,
      0,
      0,
      0,
    ]);
    const settings = engine.setWords(input + TENSOR.end + 16, [4 + 4 * words.length, ...words]);
    engine.setWords(input, [0, ELEMENT_TYPES.indexOf(type), shape.length]);
    engine.setLongs(input + TENSOR.shape, shape);
    engine.setWords(input + TENSOR.data, [result, bytes]);
    engine.check(engine.api.lite_prepare_image(image, settings, input, input + TENSOR.end));
    const placed = [...new Int32Array(engine.buffer, input + TENSOR.end, 4)] as Rect;
    return { ...readTensor(engine, input), placed };
  });
}
