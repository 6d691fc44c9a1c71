// What both entry files export, besides the functions.
export type { Feeds, Outputs, Quantization, TensorInfo } from "./entry_point.js";
export { LiteError, type ErrorCode } from "./errors.js";
export type { Isa } from "./host.js";
export type { ModelSource, Progress } from "./model_bytes.js";
export type { Picture, PictureOptions, PreparedPicture, Rect } from "./pictures.js";
export type { Predictor, RunOptions, Sequence, Signature } from "./predictor.js";
export type { LoadOptions } from "./runtime.js";
export type { ElementType, InputTensor, Tensor, TypedArray } from "./tensors.js";
