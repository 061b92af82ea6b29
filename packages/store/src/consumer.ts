import { setTimeout as sleep } from "node:timers/promises";
import { type Job, type JobJson, Worker } from "bullmq";
import type { Store } from "./store.js";

const RETRY_MS = 250;
/** A consumer with room for a job asks for one every second. */
const STALE_MS = 5_000;

export interface Consumer {
  /** Resolves once it can take jobs. */
  ready: Promise<unknown>;
  /** Why it is not taking jobs, if it is not. To have no room for more is no problem. */
  problem(): string | undefined;
  /** Takes no more jobs, and resolves when those that it has are done. */
  close(): Promise<void>;
}

/** BullMQ has no event for a request that found no job, and those are all that an idle worker makes. */
class WatchedWorker extends Worker {
  progressAt = performance.now();

  protected override nextJobFromJobData(jobData?: JobJson, jobId?: string, token?: string): Promise<Job> {
    this.progressAt = performance.now();
    return super.nextJobFromJobData(jobData, jobId, token);
  }

  /** Left to itself, BullMQ reports a loop that threw and never starts it again. */
  async keepRunning(): Promise<void> {
    while (!this.closing) await this.run().catch(() => sleep(RETRY_MS));
  }
}

/** Calls `answer` for each of a role's jobs, one at a time. */
export function consume(store: Store, role: string, answer: () => Promise<void>): Consumer {
  let isBusy = false;
  async function takeJob(): Promise<void> {
    isBusy = true;
    await answer();
    // It had no reason to ask while it was full.
    [isBusy, worker.progressAt] = [false, performance.now()];
  }
  const worker = new WatchedWorker(role, takeJob, {
    connection: store.redis,
    prefix: store.queues.prefix,
    autorun: false,
    skipVersionCheck: true,
    // Leases decide who runs an instance. A stalled job is a duplicate at worst, so it is never a failure.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
    runRetryDelay: RETRY_MS,
    // In seconds. A frozen worker can take the notice of a job, which the others then find only when this runs out.
    drainDelay: 1,
  });
  worker.on("error", () => {});
  void worker.keepRunning();

  let blocking: { status: string } | undefined;
  return {
    ready: worker.waitUntilReady().then(async () => {
      blocking = await worker.getBackend().blockingClient;
    }),
    problem() {
      const name = `the consumer of "${role}"`;
      if (!worker.isRunning()) return `${name} has stopped`;
      if (blocking?.status !== "ready") return `${name} has lost its connection`;
      const isStuck = !isBusy && performance.now() - worker.progressAt > STALE_MS;
      return isStuck ? `${name} is not asking for jobs` : undefined;
    },
    close: () => worker.close(),
  };
}
