// The module's side of the border: the C API, and what Emscripten's C library asks of its host.
// The second is not a stable interface, so tools/web pins Emscripten's version.

export type Pointer = number;
export type Status = number;

type Count = (predictor: Pointer) => number;
type Indexed = (predictor: Pointer, index: number, result: Pointer) => Status;

/** Those of exports.txt, and those that Emscripten adds. */
export interface Exports {
  aligned_alloc(alignment: number, size: number): Pointer;
  free(start: Pointer): void;

  lite_last_error(): Pointer;
  lite_load(source: Pointer, options: Pointer, result: Pointer): Status;
  lite_free(predictor: Pointer): void;
  lite_verify_weights(predictor: Pointer): Status;
  lite_entry_count: Count;
  lite_entry_name(predictor: Pointer, index: number): Pointer;
  lite_open_entry(source: Pointer, name: Pointer, result: Pointer): Status;
  lite_reset_state(predictor: Pointer): Status;
  lite_sequence_count: Count;
  lite_get_sequence: Indexed;
  lite_rewind(predictor: Pointer, name: Pointer, length: bigint): Status;
  lite_metadata_count: Count;
  lite_get_metadata: Indexed;
  lite_input_count: Count;
  lite_output_count: Count;
  lite_find_input(predictor: Pointer, name: Pointer, result: Pointer): Status;
  lite_describe_input: Indexed;
  lite_describe_output: Indexed;
  lite_input_quantization: Indexed;
  lite_output_quantization: Indexed;
  lite_resize_input(predictor: Pointer, index: number, shape: Pointer, rank: number): Status;
  lite_get_input: Indexed;
  lite_run(predictor: Pointer): Status;
  lite_get_output: Indexed;
  lite_shrink(predictor: Pointer): Status;
  lite_prepare_image(image: Pointer, options: Pointer, input: Pointer, placed: Pointer): Status;

  __wasm_call_ctors(): void;
  __indirect_function_table: WebAssembly.Table;
  emscripten_stack_set_limits(high: Pointer, low: Pointer): void;
  _emscripten_stack_restore(top: Pointer): void;
  _emscripten_tls_init(): Pointer;
  _emscripten_thread_crashed(): void;
  _emscripten_thread_init(
    thread: Pointer,
    isMain: number,
    isRuntime: number,
    canBlock: number,
    stackSize: number,
    profiles: number,
  ): void;
}

/** A thread that `pthread_create` has laid out, and that a worker is to run. */
export interface Thread {
  thread: Pointer;
  routine: Pointer;
  argument: Pointer;
}

/** A worker's first message. */
export interface Program {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  cores: number;
}

const PAGE = 65536;
// As cmake/wasm_modules.cmake links the module.
export const FIRST_PAGES = 32;
export const MOST_PAGES = 65536;
const STACK_BYTES = 1 << 20;
// Where `struct pthread` keeps its stack's top and size.
const STACK_FIELDS = 52;
const EAGAIN = 6;

function growTo(memory: WebAssembly.Memory, bytes: number): boolean {
  // Growing by nothing gives the true size, of which another thread's `buffer` may be unaware.
  const missing = Math.ceil(bytes / PAGE) - memory.grow(0);
  try {
    memory.grow(Math.max(missing, 0));
    return true;
  } catch {
    return false;
  }
}

/** `spawn` says whether a worker has taken the thread. */
export async function instantiate(
  { module, memory, cores }: Program,
  spawn: (thread: Thread) => boolean,
): Promise<Exports> {
  const view = () => new DataView(memory.buffer);
  const nothing = () => 0;
  const known: Record<string, WebAssembly.ImportValue> = {
    memory,
    emscripten_resize_heap: (bytes: number) => growTo(memory, bytes >>> 0),
    emscripten_num_logical_cores: () => cores,
    emscripten_get_now: () => performance.now(),
    clock_time_get: (_clock: number, _precision: bigint, result: Pointer) => {
      view().setBigUint64(result >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
      return 0;
    },
    environ_sizes_get: (count: Pointer, bytes: Pointer) => {
      for (const field of [count, bytes]) view().setUint32(field >>> 0, 0, true);
      return 0;
    },
    environ_get: nothing,
    emscripten_check_blocking_allowed: nothing,
    _emscripten_thread_mailbox_await: nothing,
    _emscripten_thread_set_strongref: nothing,
    _emscripten_init_main_thread_js: (thread: Pointer) => {
      // A page's own thread may not block. This one waits only briefly, so it spins anywhere.
      exports._emscripten_thread_init(thread, 1, 1, 0, STACK_BYTES, 0);
      exports._emscripten_tls_init();
    },
    __pthread_create_js: (thread: Pointer, _: Pointer, routine: Pointer, argument: Pointer) =>
      thread && spawn({ thread: thread >>> 0, routine, argument }) ? 0 : EAGAIN,
  };
  // The rest serve files, exits and threads that end, none of which the module has.
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    (imports[group] ??= {})[name] =
      known[name] ??
      (() => {
        throw new WebAssembly.RuntimeError(`Lite's module stopped in ${name}`);
      });
  }
  const instance = await WebAssembly.instantiate(module, imports);
  const exports = instance.exports as unknown as Exports;
  return exports;
}

/** Lite's threads serve for good, so this returns only if one fails. */
export function runThread(exports: Exports, memory: WebAssembly.Memory, job: Thread): void {
  memory.grow(0); // Renews `buffer`.
  const stack = new DataView(memory.buffer, job.thread + STACK_FIELDS);
  const top = stack.getUint32(0, true);
  exports.emscripten_stack_set_limits(top, top - stack.getUint32(4, true));
  exports._emscripten_stack_restore(top);
  exports._emscripten_thread_init(job.thread, 0, 0, 1, 0, 0);
  exports._emscripten_tls_init();
  try {
    (exports.__indirect_function_table.get(job.routine) as (argument: Pointer) => void)(
      job.argument,
    );
  } finally {
    exports._emscripten_thread_crashed(); // So that a run which waits for this thread fails.
  }
}
