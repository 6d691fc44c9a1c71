import { instantiate, runThread, type Exports, type Program, type Thread } from "./abi.js";

/** A worker's message handler. It is sent the program, answers, and is later sent a thread. */
export function threadServer(answer: (isReady: boolean) => void): (message: unknown) => void {
  let started: { exports: Exports; memory: WebAssembly.Memory } | undefined;
  return (message) => {
    if (started) {
      const { thread, delayMs } = message as { thread: Thread; delayMs: number };
      setTimeout(runThread, delayMs, started.exports, started.memory, thread);
      return;
    }
    const program = message as Program;
    instantiate(program, () => false).then(
      (exports) => {
        started = { exports, memory: program.memory };
        answer(true);
      },
      () => answer(false),
    );
  };
}
