// Streams a model into the module's memory, which is then its only copy.
import type { Pointer } from "./abi.js";
import type { Engine } from "./engine.js";
import { LiteError } from "./errors.js";
import type { Host } from "./host.js";

/** In Node, a string that is not a URL is a path. */
export type ModelSource = string | URL | Response | Blob | ArrayBufferLike | ArrayBufferView;

/** `total` is the file's own size, whether or not the server compresses it or gives a length. */
export type Progress = (loaded: number, total: number) => void;

export interface ModelBytes {
  start: Pointer;
  size: number;
}

type Chunks = AsyncIterable<Uint8Array> | Uint8Array[];

const HEADER_BYTES = 64;

async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncIterable<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next; !(next = await reader.read()).done;) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

export async function checkedResponse(response: Response): Promise<Response> {
  if (response.ok) return response;
  await response.body?.cancel();
  throw new LiteError(
    "file",
    `the server answered ${response.status} ${response.statusText}`.trim(),
  );
}

export function isLocation(source: ModelSource): source is string | URL {
  return typeof source === "string" || source instanceof URL;
}

export async function openSource(
  host: Host,
  source: ModelSource,
  signal?: AbortSignal,
): Promise<Chunks> {
  if (ArrayBuffer.isView(source)) {
    return [new Uint8Array(source.buffer, source.byteOffset, source.byteLength)];
  }
  if (source instanceof Blob) return chunksOf(source.stream());
  // By its tag, since a buffer may come from another realm, and the shared kind may have no name.
  if (Object.prototype.toString.call(source).endsWith("ArrayBuffer]")) {
    return [new Uint8Array(source as ArrayBufferLike)];
  }
  if (!isLocation(source) && !(source instanceof Response)) {
    throw new LiteError("argument", "it must be a URL, a Response, a Blob or bytes");
  }
  const opened = isLocation(source) ? await host.open(source, signal) : source;
  if (Symbol.asyncIterator in opened) return opened;
  const { body } = await checkedResponse(opened);
  return body ? chunksOf(body) : [];
}

/** The file's size, or 0 if the header is not intact. docs/format.md has its fields. */
function statedSize(header: Uint8Array): number {
  let crc = ~0;
  for (const byte of header.subarray(0, 60)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; ++bit) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  const fields = new DataView(header.buffer);
  if (fields.getInt32(60, true) !== ~crc) return 0;
  return Number(fields.getBigUint64(24, true) + fields.getBigUint64(32, true));
}

/** Of a file with no intact header it reads only the start, from which the loader says why. */
export async function readModel(
  engine: Engine,
  chunks: Chunks,
  onProgress?: Progress,
  signal?: AbortSignal,
): Promise<ModelBytes> {
  const header = new Uint8Array(HEADER_BYTES);
  let start = 0;
  let size = 0;
  let total = 0;
  try {
    for await (let chunk of chunks) {
      signal?.throwIfAborted();
      if (!start) {
        const part = chunk.subarray(0, HEADER_BYTES - size);
        header.set(part, size);
        size += part.length;
        chunk = chunk.subarray(part.length);
        if (size < HEADER_BYTES) continue;
        total = statedSize(header);
        if (total < HEADER_BYTES) break;
        start = engine.allocate(total);
        engine.bytes(start, size).set(header);
      }
      if (size + chunk.length <= total) engine.bytes(start + size, chunk.length).set(chunk);
      size += chunk.length;
      onProgress?.(Math.min(size, total), total);
    }
    if (start && size > total) {
      throw new LiteError("file", `the file is damaged: ${size - total} bytes follow its end`);
    }
  } catch (error) {
    engine.api.free(start);
    throw error;
  }
  if (!start) {
    start = engine.allocate(size);
    engine.bytes(start, size).set(header.subarray(0, size));
  }
  return { start, size };
}
