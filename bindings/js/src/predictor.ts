import type { Pointer } from "./abi.js";
import type { Engine } from "./engine.js";
import { EntryPoint, type Feeds, type Outputs, type TensorInfo } from "./entry_point.js";
import { LiteError, checkOptions, wholeNumber } from "./errors.js";
import type { Isa } from "./host.js";
import type { ModelBytes } from "./model_bytes.js";

export interface RunOptions {
  /** The entry point to run. The first by default. */
  entry?: string;
}

export interface Signature {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
}

/** The positions that some caches hold, such as a language model's "context". */
export interface Sequence {
  length: number;
  capacity: number;
  limit: number;
}

/** A loaded model, with its state. Its inputs and outputs are those of the first entry point. */
export interface Predictor extends Signature {
  readonly inputNames: string[];
  readonly outputNames: string[];
  readonly entryNames: string[];
  /** What the source model said about itself, such as its labels. */
  readonly metadata: Readonly<Record<string, string>>;
  readonly sequences: Record<string, Sequence>;
  /** Those that it has, which may be fewer than were asked for. */
  readonly threads: number;
  readonly isa: Isa;
  /** The size of the module's memory, which all predictors share. It never shrinks. */
  readonly memoryBytes: number;

  /** Runs on the calling thread and the workers. The outputs are the caller's to keep. */
  run(feeds: Feeds, options?: RunOptions): Promise<Outputs>;
  signature(entry: string): Signature;
  /** Gives the tensors that last from run to run their first values, and empties the caches. */
  resetState(): void;
  /** Drops a sequence's positions from `length` on. */
  rewind(sequence: string, length: number): void;
  /** Frees the memory that the next run can allocate again. */
  shrink(): void;
  /** Frees the model at once, without waiting for the garbage collector. */
  dispose(): void;
}

/** All that a predictor owns in the module's memory. */
interface Holdings {
  engine: Engine;
  model: ModelBytes;
  handles: Pointer[];
}

function release({ engine, model, handles }: Holdings): void {
  for (const handle of handles) engine.api.lite_free(handle);
  engine.api.free(model.start);
}

const forgotten = new FinalizationRegistry(release);
const BORROWED = 2; // LITE_SOURCE_BORROWED

function loadHandle(
  { engine, model }: Holdings,
  threads: number,
  capacities: [string, number][],
): Pointer {
  return engine.withBlocks((lend) => {
    const list = lend(16 * capacities.length);
    capacities.forEach(([name, positions], i) => {
      engine.setWords(list + 16 * i, [lend(name)]);
      engine.setLongs(list + 16 * i + 8, [positions]);
    });
    const { scratch } = engine;
    const source = engine.setWords(scratch + 8, [BORROWED, 0, 0, model.start, 0, 0, model.size, 0]);
    const fields = [threads, 0, 0, 0, 0, 0, list, capacities.length];
    const options = engine.setWords(scratch + 64, [4 + 4 * fields.length, ...fields]);
    engine.check(engine.api.lite_load(source, options, scratch));
    return engine.word(scratch);
  });
}

export class LoadedPredictor implements Predictor {
  readonly metadata: Readonly<Record<string, string>>;
  readonly #holdings: Holdings;
  readonly #entries = new Map<string, EntryPoint>();
  readonly #entryNames: string[];
  readonly #first: EntryPoint;
  #isDisposed = false;

  /** It takes over the model's bytes, even if it fails. */
  constructor(
    engine: Engine,
    model: ModelBytes,
    readonly threads: number,
    capacities: [string, number][],
  ) {
    const { api, scratch } = engine;
    this.#holdings = { engine, model, handles: [] };
    try {
      const handle = loadHandle(this.#holdings, threads, capacities);
      this.#holdings.handles.push(handle);
      engine.check(api.lite_verify_weights(handle));
      this.#first = new EntryPoint(engine, handle);
      this.#entryNames = Array.from({ length: api.lite_entry_count(handle) }, (_, index) =>
        engine.text(api.lite_entry_name(handle, index)),
      );
      this.#entries.set(this.#entryNames[0] ?? "", this.#first);
      const text = (field: Pointer) => engine.text(engine.word(field), engine.word(field + 4));
      this.metadata = Object.fromEntries(
        Array.from({ length: api.lite_metadata_count(handle) }, (_, index) => {
          engine.check(api.lite_get_metadata(handle, index, scratch));
          return [text(scratch), text(scratch + 8)];
        }),
      );
    } catch (error) {
      release(this.#holdings);
      throw error;
    }
    forgotten.register(this, this.#holdings, this);
  }

  get #engine(): Engine {
    if (this.#isDisposed) throw new LiteError("argument", "the predictor has been disposed");
    return this.#holdings.engine;
  }

  #entry(name?: string): EntryPoint {
    const engine = this.#engine;
    if (name === undefined) return this.#first;
    let entry = this.#entries.get(name);
    if (!entry) {
      engine.withBlocks((lend) => {
        engine.check(
          engine.api.lite_open_entry(this.#first.handle, lend(`${name}`), engine.scratch),
        );
      });
      const handle = engine.word(engine.scratch);
      this.#holdings.handles.push(handle);
      this.#entries.set(name, (entry = new EntryPoint(engine, handle)));
    }
    return entry;
  }

  get inputs(): readonly TensorInfo[] {
    return structuredClone(this.#first.inputs);
  }

  get outputs(): readonly TensorInfo[] {
    return structuredClone(this.#first.outputs);
  }

  get inputNames(): string[] {
    return this.#first.inputs.map(({ name }) => name);
  }

  get outputNames(): string[] {
    return this.#first.outputs.map(({ name }) => name);
  }

  get entryNames(): string[] {
    return [...this.#entryNames];
  }

  get isa(): Isa {
    return this.#holdings.engine.isa;
  }

  get memoryBytes(): number {
    return this.#holdings.engine.buffer.byteLength;
  }

  get sequences(): Record<string, Sequence> {
    const engine = this.#engine;
    const { api, scratch } = engine;
    const { handle } = this.#first;
    return Object.fromEntries(
      Array.from({ length: api.lite_sequence_count(handle) }, (_, index) => {
        engine.check(api.lite_get_sequence(handle, index, scratch));
        const field = (place: number) => engine.long(scratch + 8 * place);
        const sequence = { length: field(1), capacity: field(2), limit: field(3) };
        return [engine.text(engine.word(scratch)), sequence];
      }),
    );
  }

  run(feeds: Feeds, options: RunOptions = {}): Promise<Outputs> {
    return new Promise((resolve) => {
      checkOptions(options, ["entry"]);
      resolve(this.#entry(options.entry).run(feeds));
    });
  }

  signature(entry: string): Signature {
    const { inputs, outputs } = this.#entry(entry);
    return structuredClone({ inputs, outputs });
  }

  resetState(): void {
    const engine = this.#engine;
    engine.check(engine.api.lite_reset_state(this.#first.handle));
  }

  rewind(sequence: string, length: number): void {
    const engine = this.#engine;
    const kept = BigInt(wholeNumber("length", length, 0, Number.MAX_SAFE_INTEGER));
    engine.withBlocks((lend) => {
      engine.check(engine.api.lite_rewind(this.#first.handle, lend(`${sequence}`), kept));
    });
  }

  shrink(): void {
    const engine = this.#engine;
    for (const handle of this.#holdings.handles) engine.check(engine.api.lite_shrink(handle));
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    forgotten.unregister(this);
    release(this.#holdings);
  }
}
