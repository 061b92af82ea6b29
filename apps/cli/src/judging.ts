import { startSupervisor } from "@purser/control";
import { type Fleet, findModel, type ModelEntry, PurserError } from "@purser/core";
import { createLogger } from "@purser/core/log";
import { hasPrice, startWorker } from "@purser/engine";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import type { Store } from "@purser/store/store";
import { atExit } from "./shutdown.js";

/** The model that `--judge` names. */
export function findJudge(fleet: Fleet, model: string, { usd }: { usd?: number }): ModelEntry {
  const entry = findModel(fleet, model, "--judge");
  if (usd === undefined || hasPrice(entry)) return entry;
  throw new PurserError("invalid_option", `The model "${model}" has no price. Give it one, or use --tokens.`);
}

/**
 * Serves a judge's fleet from this process until the command ends. It has a Redis of its own that writes nothing to disk, so
 * that no deployed fleet is touched and no copy of what it judged stays.
 */
export async function serveAside(fleet: Fleet): Promise<Store> {
  const redis = await startThrowawayRedis();
  atExit(async () => redis.stop());
  const [redisUrl, log] = [redis.url, createLogger("error")];
  const worker = await startWorker({ fleet, redisUrl, log });
  atExit(() => worker.stop(AbortSignal.abort()));
  const supervisor = await startSupervisor({ fleet: fleet.name, redisUrl, log });
  atExit(() => supervisor.stop());
  return worker.store;
}
