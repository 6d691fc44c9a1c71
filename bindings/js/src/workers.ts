// The workers of one instance of the module.
import type { Program, Thread } from "./abi.js";
import type { Host, ThreadWorker } from "./host.js";

/**
 * A first run is in unoptimized code, which is several times slower, until the JavaScript engine
 * has compiled the hot loops in the background. So the worker that would take the last core from
 * that compiler joins late, and until then the other threads do its share.
 */
const COMPILER_HEAD_START_MS = 60;

export class Workers {
  readonly #teams = new Map<number, Promise<boolean>>();
  readonly #idle: ThreadWorker[] = [];
  #threads = 1;

  constructor(
    private readonly host: Host,
    private readonly program: Promise<Program>,
  ) {}

  /**
   * Whether runs can have that many threads. All predictors with one count share their workers,
   * which start here, since a browser starts none while a run keeps its thread busy.
   */
  hasTeam(threads: number): Promise<boolean> {
    let team = this.#teams.get(threads);
    if (!team) this.#teams.set(threads, (team = this.#enlist(threads - 1)));
    return team;
  }

  /** Whether a worker has taken the thread. */
  spawn(thread: Thread): boolean {
    const worker = this.#idle.pop();
    const delayMs = ++this.#threads === this.host.cores ? COMPILER_HEAD_START_MS : 0;
    worker?.postMessage({ thread, delayMs });
    return worker !== undefined;
  }

  /** They start while the module is still on its way. */
  async #enlist(count: number): Promise<boolean> {
    const workers: ThreadWorker[] = [];
    try {
      // A page's policy may forbid them, or their script's origin.
      while (workers.length < count) workers.push(this.host.startWorker());
      const program = await this.program;
      for (const worker of workers) worker.postMessage(program);
      if ((await Promise.all(workers.map((worker) => worker.ready))).every(Boolean)) {
        this.#idle.push(...workers);
        return true;
      }
    } catch {
      // The predictor gets one thread, or its load reports what became of the module.
    }
    for (const worker of workers) worker.terminate();
    return false;
  }
}
