import { setTimeout as sleep } from "node:timers/promises";
import type { Difference } from "@purser/analysis";
import { type Client, openClient } from "@purser/client";
import {
  auditFleet,
  compareReplay,
  fireDueSchedules,
  type ReplaySettings,
  startReplay,
  startSupervisor,
  startWatchdog,
} from "@purser/control";
import { durationSchema, type Fleet, PurserError, parse, type Recording, type RunResult } from "@purser/core";
import { createLogger } from "@purser/core/log";
import { startWorker } from "@purser/engine";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { advanceClock } from "@purser/store/fleet/upkeep";
import { listWebhooks, resend } from "@purser/store/fleet/webhooks";
import { grow } from "@purser/store/shards/growth";
import { Store } from "@purser/store/store";
import { serveCallbacks } from "./callbacks.js";
import { type Overrides, withOverrides } from "./overrides.js";
import { warnOfParked } from "./parked.js";
import { standInForWebhooks, type TestWebhooks } from "./webhooks.js";

export interface TestFleet<Of extends Fleet = Fleet> {
  client: Client<Of>;
  clock: {
    /**
     * Lets queued work reach its next wait, then moves the fleet's time on: sleeps end, deadlines pass, each schedule fires
     * its newest tick, and webhooks that failed get their next try.
     */
    advance(ms: number): Promise<void>;
  };
  webhooks: TestWebhooks;
  /** Runs what `purser replay --out` wrote, once parsed. `difference` is absent if all went as it had before. */
  replay(recording: unknown, options?: ReplaySettings): Promise<{ result: RunResult; difference?: Difference }>;
  /** Stops everything. Throws if any run's books do not add up. */
  close(): Promise<void>;
}

/** Runs the real engine in this process, on a Redis of its own. Every suspension tests a replay. */
export async function testFleet<Of extends Fleet>(fleet: Of, overrides: Overrides = {}): Promise<TestFleet<Of>> {
  return startTestFleet(withOverrides(fleet, overrides), { receivers: overrides.webhooks });
}

/** But for `receivers`, only the engine's own tests need these. */
interface Setup {
  /** Its worker keeps suspended handlers, as real ones do. */
  cache?: boolean;
  shards?: number;
  /** Default: a Redis of its own. */
  redisUrl?: string;
  receivers?: Overrides["webhooks"];
}

export async function startTestFleet<Of extends Fleet>(
  fleet: Fleet,
  { cache = false, shards = 1, redisUrl, receivers = {} }: Setup = {},
): Promise<TestFleet<Of>> {
  const log = createLogger("silent");
  const { transport, delivered } = standInForWebhooks(fleet, receivers);
  const redis = redisUrl ? { url: redisUrl, stop() {} } : await startThrowawayRedis();
  const connection = { fleet: fleet.name, redisUrl: redis.url };
  const store = await Store.open(connection);
  if (shards > 1) await grow(store, shards);
  const callbacks = await serveCallbacks(store);
  const worker = await startWorker({ fleet, redisUrl: redis.url, log, cache, publicUrl: callbacks.url });
  const services = await Promise.all([
    // No process uses a storage until a supervisor has given the fleet one.
    startSupervisor({ ...connection, log, transport, storage: "" }),
    startWatchdog({ ...connection, log }),
  ]);
  const stopWarning = warnOfParked(store);

  async function close(): Promise<void> {
    stopWarning();
    callbacks.close();
    try {
      await worker.stop(AbortSignal.abort());
      await Promise.all(services.map((service) => service.stop()));
      const { problems } = await auditFleet(store);
      if (problems.length === 0) return;
      const list = problems.map(({ runId, message }) => `run ${runId}: ${message}`).join("; ");
      throw new PurserError("books_disagree", `The books do not add up, which is a bug in Purser: ${list}.`);
    } finally {
      await store.close();
      await redis.stop();
    }
  }

  async function settled(): Promise<void> {
    while ((await listWebhooks(store)).some(({ waiting }) => waiting > 0)) await sleep(5);
  }

  let closing: Promise<void> | undefined;
  return {
    client: openClient(store),
    clock: {
      async advance(given) {
        const ms = parse(durationSchema, given, "invalid_option", "The time to advance");
        await worker.quiet();
        await advanceClock(store, ms);
        await fireDueSchedules(store, log);
        await resend(store, {}, ["delayed"]);
      },
    },
    webhooks: { delivered, settled },
    async replay(recording, settings) {
      const run = await startReplay(store, recording as Recording, settings);
      return { result: await run.result(), difference: await compareReplay(store, recording as Recording, run) };
    },
    close: () => (closing ??= close()),
  };
}
