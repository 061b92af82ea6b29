import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@purser/core";
import type { Redis } from "ioredis";

const WAIT_MS = 2_000;
const RECONNECT_MS = 100;

// WAIT covers only its own connection's writes. Replicas apply writes in order, so this one stands for all before it.
const WRITE = `#!lua flags=allow-oom
redis.call("HINCRBY", KEYS[1], "barriers", 1)
return { redis.call("TIME")[1], unpack(redis.call("HMGET", KEYS[1], "era", "tick", "replicas")) }`;

/** How far the fleet's history had got, and how many of the replicas that it waits for have all of that. */
export interface Passage {
  /** By Redis's clock, rounded down. */
  at: number;
  era: string | null;
  tick: number;
  replicas: number;
  answered: number;
}

/** Waits for replicas on a connection of its own, since WAIT blocks the one that it is sent on. Callers share each wait. */
export class Barrier {
  /** Why the last wait that broke did so. */
  failure = "";
  private connection: Redis | undefined;
  private current: Promise<unknown> = Promise.resolve();
  private next: Promise<Passage | undefined> | undefined;
  private isClosed = false;

  constructor(
    private readonly redis: Redis,
    private readonly key: string,
  ) {}

  /** Covers all that was written before the call. `undefined` if the connection broke, which proves nothing. */
  pass(replicas: number): Promise<Passage | undefined> {
    this.next ??= this.current.then(() => {
      const passing = this.wait(replicas).catch((error) => {
        this.failure = messageOf(error);
        return sleep(RECONNECT_MS, undefined);
      });
      [this.current, this.next] = [passing, undefined];
      return passing;
    });
    return this.next;
  }

  private async wait(expected: number): Promise<Passage> {
    if (this.isClosed) throw new Error("closed");
    // Nothing is sent again: on a new connection WAIT would have no write to wait for, and would pass at once.
    this.connection ??= this.redis
      .duplicate({ maxRetriesPerRequest: 0, reconnectOnError: () => true })
      .on("error", () => {});
    const [[seconds, era, tick, replicas], answered] = await Promise.all([
      this.connection.eval(WRITE, 1, this.key) as Promise<(string | null)[]>,
      this.connection.wait(expected, WAIT_MS),
    ]);
    return { at: Number(seconds) * 1_000, era: era ?? null, tick: Number(tick), replicas: Number(replicas), answered };
  }

  close(): void {
    this.isClosed = true;
    this.connection?.disconnect();
  }
}
