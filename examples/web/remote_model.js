/** The page's end of worker.js. */
export class RemoteModel {
  #worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  #waiting = new Map();
  #lastId = 0;

  constructor(onProgress) {
    this.#worker.onmessage = ({ data: { id, result, error, progress } }) => {
      if (progress) return onProgress(progress);
      const { resolve, reject } = this.#waiting.get(id);
      this.#waiting.delete(id);
      return error === undefined ? resolve(result) : reject(new Error(error));
    };
    this.#worker.onerror = () => {
      for (const { reject } of this.#waiting.values()) reject(new Error("Lite could not start."));
    };
  }

  ask(action, request) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#worker.postMessage({ id: this.#lastId, action, ...request });
    });
  }

  /** Stops even a run that would never end. Its answers then never come. */
  close() {
    this.#worker.terminate();
  }
}
