/** The C API's statuses, in their order after `LITE_OK`. */
export const CODES = [
  "argument",
  "file",
  "unsupported",
  "run",
  "memory",
  "busy",
  "capacity",
] as const;

export type ErrorCode = (typeof CODES)[number];

/** Every failure that Lite reports. The module and its predictors stay usable after one. */
export class LiteError extends Error {
  override readonly name = "LiteError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** `error` with words before its message. One from elsewhere becomes the cause. */
export function prefixed(prefix: string, error: unknown, code: ErrorCode): LiteError {
  if (error instanceof LiteError) return new LiteError(error.code, prefix + error.message);
  const message = error instanceof Error ? error.message : String(error);
  return new LiteError(code, prefix + message, { cause: error });
}

export function checkOptions(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new LiteError("argument", `there is no option '${unknown}': use ${known.join(", ")}`);
  }
}

/** The place of `value` among the choices. */
export function choice(what: string, value: string, choices: readonly string[]): number {
  const index = choices.indexOf(value);
  if (index < 0) {
    throw new LiteError("argument", `${what} must be one of ${choices.join(", ")}, got '${value}'`);
  }
  return index;
}

export function wholeNumber(what: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) {
    return value;
  }
  throw new LiteError(
    "argument",
    `${what} must be a whole number from ${least} to ${most}, got ${String(value)}`,
  );
}
