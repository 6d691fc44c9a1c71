// One instance of the module, with its memory. All predictors share it.
import {
  FIRST_PAGES,
  MOST_PAGES,
  instantiate,
  type Exports,
  type Pointer,
  type Program,
  type Status,
} from "./abi.js";
import { CODES, LiteError } from "./errors.js";
import type { Host, Isa } from "./host.js";
import { Workers } from "./workers.js";

const ALIGNMENT = 64;
const SCRATCH_BYTES = 256;
const LARGEST_BLOCK = 2 ** 31 - 1;

/** Shared memory takes all its addresses at once, and a phone may have too few for the most. */
function reserveMemory(maximum = MOST_PAGES): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: FIRST_PAGES, maximum, shared: true });
  } catch (error) {
    if (maximum <= FIRST_PAGES) throw error;
    return reserveMemory(maximum / 2);
  }
}

export interface StartingEngine {
  workers: Workers;
  ready: Promise<Engine>;
}

export class Engine {
  /** Room for the structs of one call. */
  readonly scratch: Pointer;
  #view: DataView;

  private constructor(
    readonly isa: Isa,
    readonly api: Exports,
    private readonly program: Program,
  ) {
    this.#view = new DataView(program.memory.buffer);
    this.scratch = this.allocate(SCRATCH_BYTES);
  }

  static start(host: Host, isa: Isa): StartingEngine {
    const { cores } = host;
    const program = host
      .compile(isa)
      .then((module) => ({ module, memory: reserveMemory(), cores }));
    const workers = new Workers(host, program);
    const ready = program.then(async (compiled) => {
      const api = await instantiate(compiled, (thread) => workers.spawn(thread));
      api.__wasm_call_ctors();
      return new Engine(isa, api, compiled);
    });
    return { workers, ready };
  }

  get buffer(): ArrayBufferLike {
    return this.program.memory.buffer;
  }

  /** Of all the memory. Ask again after each call, which may have grown it. */
  get view(): DataView {
    if (this.#view.buffer !== this.buffer) this.#view = new DataView(this.buffer);
    return this.#view;
  }

  bytes(start: Pointer, size: number): Uint8Array {
    return new Uint8Array(this.buffer, start, size);
  }

  word(at: Pointer): number {
    return this.view.getUint32(at, true);
  }

  long(at: Pointer): number {
    return Number(this.view.getBigInt64(at, true));
  }

  /** Writes 32-bit fields from `at` on, and gives `at`. */
  setWords(at: Pointer, words: readonly number[]): Pointer {
    new Uint32Array(this.buffer, at, words.length).set(words);
    return at;
  }

  setLongs(at: Pointer, longs: readonly number[]): Pointer {
    const view = this.view;
    longs.forEach((value, i) => view.setBigInt64(at + 8 * i, BigInt(value), true));
    return at;
  }

  allocate(size: number): Pointer {
    const rounded = Math.ceil((size + 1) / ALIGNMENT) * ALIGNMENT;
    const start = rounded > LARGEST_BLOCK ? 0 : this.api.aligned_alloc(ALIGNMENT, rounded) >>> 0;
    if (start) return start;
    const why =
      rounded > LARGEST_BLOCK ? ", since a 32-bit module holds under 2 GB in one piece" : "";
    throw new LiteError("memory", `out of memory: could not allocate ${size} bytes${why}`);
  }

  /** Calls `body` with a way to get a block of some size, or a C string, until it returns. */
  withBlocks<T>(body: (lend: (content: number | string) => Pointer) => T): T {
    const blocks: Pointer[] = [];
    const lend = (content: number | string): Pointer => {
      const text = typeof content === "string" && new TextEncoder().encode(`${content}\0`);
      const start = this.allocate(text ? text.length : Number(content));
      blocks.push(start);
      if (text) this.bytes(start, text.length).set(text);
      return start;
    };
    try {
      return body(lend);
    } finally {
      for (const start of blocks) this.api.free(start);
    }
  }

  /** Up to a NUL, unless `size` is given. */
  text(start: Pointer, size?: number): string {
    const rest = new Uint8Array(this.buffer, start >>> 0);
    // A decoder may refuse shared memory, hence the copy.
    const bytes = rest.slice(0, size ?? rest.indexOf(0));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  }

  check(status: Status): void {
    if (status)
      throw new LiteError(CODES[status - 1] ?? "run", this.text(this.api.lite_last_error()));
  }
}
