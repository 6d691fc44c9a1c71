// The package's functions, for either host.
import { Engine, type StartingEngine } from "./engine.js";
import { LiteError, checkOptions, choice, prefixed, wholeNumber } from "./errors.js";
import { ISAS, type Host, type Isa } from "./host.js";
import {
  isLocation,
  openSource,
  readModel,
  type ModelSource,
  type Progress,
} from "./model_bytes.js";
import {
  preparePicture,
  type Picture,
  type PictureOptions,
  type PreparedPicture,
} from "./pictures.js";
import { LoadedPredictor, type Predictor } from "./predictor.js";

export interface LoadOptions {
  /** The caller's included. By default one for each core, up to 4. */
  threads?: number;
  /** The widest instruction set to use. */
  isa?: Isa;
  /** Room for that many positions in each named sequence. */
  capacities?: Readonly<Record<string, number>>;
  onProgress?: Progress;
  /** Stops the download. The load then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface Runtime {
  /** Reads a .lite file into the module's memory, and checks it. */
  load: (source: ModelSource, options?: LoadOptions) => Promise<Predictor>;
  /** Crops, rotates, resizes and normalizes a picture into an input of that shape. */
  prepareImage: (
    picture: Picture,
    shape: readonly number[],
    options?: PictureOptions,
  ) => Promise<PreparedPicture>;
}

// A page cannot tell a big core from a little one or from a core's second thread.
const MOST_DEFAULT_THREADS = 4;

// prettier-ignore
const RELAXED_PROBE = [
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, // The type: (v128) -> v128.
  3, 2, 1, 0,
  10, 13, 1, 11, 0, 0x20, 0, 0x20, 0, 0x20, 0, 0xfd, 0x85, 2, 0x0b, // f32x4.relaxed_madd
];

function chooseIsa(widest: Isa = "relaxed"): Isa {
  choice("isa", widest, ISAS);
  return WebAssembly.validate(new Uint8Array(RELAXED_PROBE)) ? widest : "simd128";
}

export function runtimeOn(host: Host): Runtime {
  const engines = new Map<Isa, StartingEngine>();

  function engineFor(isa: Isa): StartingEngine {
    let engine = engines.get(isa);
    if (!engine) {
      engine = Engine.start(host, isa);
      engine.ready = engine.ready.catch((error: unknown) => {
        engines.delete(isa); // So that the next call tries again.
        throw prefixed(`cannot start lite-${isa}.wasm: `, error, "unsupported");
      });
      engines.set(isa, engine);
    }
    return engine;
  }

  async function load(source: ModelSource, options: LoadOptions = {}): Promise<Predictor> {
    checkOptions(options, ["threads", "isa", "capacities", "onProgress", "signal"]);
    const { onProgress, signal } = options;
    const asked = wholeNumber("threads", options.threads ?? 0, 0, 1024) || MOST_DEFAULT_THREADS;
    const threads = Math.min(asked, host.cores);
    const capacities = Object.entries(options.capacities ?? {});
    for (const [name, positions] of capacities) {
      wholeNumber(`the capacity of '${name}'`, positions, 0, Number.MAX_SAFE_INTEGER);
    }

    // The module, the model and the workers arrive at once.
    const { ready, workers } = engineFor(chooseIsa(options.isa));
    const opening = openSource(host, source, signal);
    opening.catch(() => undefined); // It is awaited below, once the module is there.
    const team = workers.hasTeam(threads);
    const engine = await ready;
    try {
      const model = await readModel(engine, await opening, onProgress, signal);
      return new LoadedPredictor(engine, model, (await team) ? threads : 1, capacities);
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof LiteError)
        error.message = error.message.replace(/^cannot load the model: /, "");
      const name = isLocation(source) ? `'${String(source).slice(0, 200)}'` : "the model";
      throw prefixed(`cannot load ${name}: `, error, "file");
    }
  }

  return {
    load,
    async prepareImage(picture, shape, options = {}) {
      const [started] = engines.values();
      const { ready } = started ?? engineFor(chooseIsa());
      return preparePicture(await ready, picture, shape, options);
    },
  };
}
