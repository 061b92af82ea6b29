import { getHeapStatistics } from "node:v8";
import type { Logger } from "@purser/core/log";
import { LRUCache } from "lru-cache";
import type { Execution } from "./execution.js";
import { lastingHeapBytes } from "./heap.js";

const HEAP_BYTES = lastingHeapBytes();
const MAX_HANDLERS = 2_000;
/** A handler holds several copies of what it is given: parsed, in messages, and as the JSON of requests. */
const MAX_BYTES = Math.floor(HEAP_BYTES / 16);
/** A worker is not told when another one resumes or ends an agent that it has, so it would keep that handler for ever. */
const KEPT_MS = 120_000;
/** Past this share of the heap, handlers are dropped whatever they were counted at. They may have made much by themselves. */
const CROWDED = 0.6;

export interface Resumable {
  execution: Execution;
  /** Makes a logger for it, which most never need. */
  log(): Logger;
}

/** Handlers that can go on without a replay. Dropping one costs only that replay. */
export class Suspended {
  private readonly cache = new LRUCache<string, Resumable>({
    max: MAX_HANDLERS,
    maxSize: MAX_BYTES,
    ttl: KEPT_MS,
    ttlAutopurge: true,
    allowStale: true,
    sizeCalculation: ({ execution }) => execution.bytes + 1,
    dispose: ({ execution }, _, reason) => reason !== "delete" && execution.discard(),
  });

  keep(ref: string, resumable: Resumable): void {
    if (getHeapStatistics().used_heap_size > CROWDED * HEAP_BYTES) this.clear();
    this.cache.set(ref, resumable);
    if (!this.cache.has(ref)) resumable.execution.discard();
  }

  take(ref: string): Resumable | undefined {
    const found = this.cache.peek(ref);
    this.cache.delete(ref);
    return found;
  }

  clear(): void {
    for (const { execution } of this.cache.values()) execution.discard();
    this.cache.clear();
  }
}
