import { PurserError } from "@purser/core";
import { isSealedId } from "../sealing/keyring.js";
import type { Shard } from "../shard.js";
import { newRunId, shardIndexOf } from "../shards/layout.js";
import { join, mirror } from "../shards/mirror.js";
import { type Place, placeAnywhere, placeKey, placeThread } from "../shards/placement.js";
import type { Store } from "../store.js";
import { gatherArtifacts } from "./artifact-copies.js";
import { type NewRun, readRun } from "./runs.js";

/** See start.lua. */
export type Started =
  { status: "started" | "key_taken" | "busy"; id: string } | { status: "registry_changed" | "gone" | "erasing" };
/** The key stands for the run `id`, which may never have been started. */
export type Reserved = { status: "reserved"; id: string; isSame: boolean };
export type Moved = { status: "moved" };

type Names = Pick<NewRun, "thread" | "idempotencyKey" | "succeeds">;

/** A run lives with the one that it goes on from, or with its thread, or else with its key. */
export async function placeRun(store: Store, { thread, idempotencyKey, succeeds }: Names): Promise<Place> {
  if (succeeds) {
    const shard = await store.shardOf(succeeds);
    await join(store, shard);
    return { shard, shards: store.count };
  }
  if (thread) return placeThread(store, thread);
  return idempotencyKey ? placeKey(store, idempotencyKey) : placeAnywhere(store);
}

/** Its caller will start it again, and with no idempotency key that would be a second run. */
async function withdraw(store: Store, shard: Shard, id: string): Promise<string> {
  if (!(await shard.call("cancel", { id }))) return "The run was lost, so start it again.";
  const { stopReason, node } = await readRun(store, id);
  const isUntouched = stopReason === "cancelled" && Object.keys({ ...node.spent, ...node.held }).length === 0;
  if (isUntouched) return "The run was cancelled before it made a call, so start it again.";
  return `The run ${id} has ended, but may have made calls. Look at it before you start it again.`;
}

async function send(
  store: Store,
  { shard, shards }: Place,
  run: NewRun & { id: string; isReserved?: true },
): Promise<Started | Reserved | Moved> {
  await gatherArtifacts(store, shard, run.artifacts ?? [], run.tenant);
  try {
    // A web route may be frozen as soon as it answers.
    return await shard.commit("start", { ...run, shards }, () => shard.queues.flush());
  } catch (error) {
    if ((error as PurserError).code !== "not_replicated") throw error;
    const hasKey = run.idempotencyKey || run.isReserved;
    const again = hasKey ? "Then start it again with the same key." : run.succeeds && "Then continue it again.";
    const mayHaveSteered = run.onBusy === "steer" && "Its thread's run may have had the message.";
    const remedy = again || mayHaveSteered || (await withdraw(store, shard, run.id));
    throw new PurserError("not_replicated", `${(error as PurserError).message} ${remedy}`);
  }
}

/** Frees a key whose run was never started, or has been deleted. Otherwise it gives the id of the run that stands. See keys.lua. */
async function release(store: Store, holder: Shard, key: string, id: string): Promise<string | undefined> {
  const { standsFor } = await (await store.shardOf(id)).commit("voidRun", { id });
  if (!standsFor) await holder.call("releaseKey", { key, id });
  return standsFor;
}

/** Frees one batch of a shard's keys whose runs are gone. True if there may be more. */
export async function releaseKeys(store: Store, shard: Shard): Promise<boolean> {
  const due = await shard.call("takeReservations", {});
  await Promise.all(due.map(({ key, id }) => store.unlessDown(shardIndexOf(id), () => release(store, shard, key, id))));
  return due.length > 0;
}

async function attempt(store: Store, place: Place, run: NewRun): Promise<Started | Moved> {
  const { idempotencyKey: key = "", request = "", thread, succeeds } = run;
  // A run shares its events with the one that it goes on from, so it is sealed as that one was.
  const id = newRunId(place.shard.index, succeeds ? isSealedId(succeeds) : store.keys.seals);
  const holder = key && (thread || succeeds) && store.count > 1 ? await placeKey(store, key) : undefined;
  const found = holder
    ? await holder.shard.commit("reserveKey", { key, request, id, shards: holder.shards })
    : await send(store, place, { ...run, id });
  if (found.status !== "reserved") return found;
  if (holder && found.isSame && shardIndexOf(found.id) === place.shard.index) {
    const sent = await send(store, place, { ...run, id: found.id, idempotencyKey: undefined, isReserved: true });
    if (sent.status !== "moved") return sent as Started;
  }
  const standing = await release(store, (holder ?? place).shard, key, found.id);
  return standing ? { status: found.isSame ? "started" : "key_taken", id: standing } : { status: "moved" };
}

/** The run that an idempotency key has started, or is reserved for. */
export async function runOfKey(store: Store, key: string): Promise<string | undefined> {
  await store.refresh();
  const { shard } = await placeKey(store, key);
  return (await shard.read(shard.redis.hget(`${shard.prefix}idempotency`, key)))?.split(" ")[0];
}

/** `first` is where `placeRun` has put it, if that has been asked. */
export async function startRun(store: Store, run: NewRun, first?: Place): Promise<Started> {
  for (let place = first ?? (await placeRun(store, run)); ; place = await placeRun(store, run)) {
    const result = await attempt(store, place, run);
    if (result.status === "registry_changed") await mirror(store, place.shard);
    if (result.status !== "moved") return result;
    await store.refresh();
  }
}
