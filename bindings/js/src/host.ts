// What differs between a browser and Node.

export const ISAS = ["simd128", "relaxed"] as const;

/** `relaxed` adds relaxed SIMD, with its fused multiply-add and its dot products. */
export type Isa = (typeof ISAS)[number];

export interface ThreadWorker {
  postMessage(message: unknown): void;
  terminate(): unknown;
  /** The answer to its first message, or false if it fails. */
  readonly ready: Promise<boolean>;
}

export interface Host {
  /** 1 where memory cannot be shared with a worker. */
  readonly cores: number;
  compile(isa: Isa): Promise<WebAssembly.Module>;
  open(location: string | URL, signal?: AbortSignal): Promise<Response | AsyncIterable<Uint8Array>>;
  startWorker(): ThreadWorker;
}
