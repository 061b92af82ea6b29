import type { Redis } from "ioredis";
import { type Address, type Credentials, formatAddress } from "../connection/redis-url.js";
import { dial, type Route } from "./dial.js";

const TIMEOUT_MS = 2_000;

/** Connections for asking nodes who the primary is. They never retry, and stay open for as long as they are used. */
export class Probes {
  private readonly open = new Map<string, Redis>();
  private readonly used = new Set<string>();

  constructor(private readonly route: Route) {}

  async ask<Answer>(
    address: Address,
    credentials: Credentials,
    question: (redis: Redis) => Promise<Answer>,
  ): Promise<Answer> {
    const name = formatAddress(address);
    let redis = this.open.get(name);
    if (redis?.status !== "ready") {
      redis = await dial({
        ...this.route(address),
        ...credentials,
        connectTimeout: TIMEOUT_MS,
        commandTimeout: TIMEOUT_MS,
        disconnectTimeout: 0,
        enableReadyCheck: false,
        retryStrategy: null,
      });
      this.open.set(name, redis);
    }
    const answer = await question(redis);
    this.used.add(name);
    return answer;
  }

  /** Closes those that have given no answer since the last call. */
  prune(): void {
    for (const [name, redis] of this.open) {
      if (this.used.has(name)) continue;
      redis.disconnect();
      this.open.delete(name);
    }
    this.used.clear();
  }

  close(): void {
    this.used.clear();
    this.prune();
  }
}

/** Resolves to the node that takes the fleet's writes now, or throws why there is none. */
export type Locate = (probes: Probes) => Promise<Address>;
