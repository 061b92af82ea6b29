// See thread-list.lua.
import type { PurserError, ThreadSummary } from "@purser/core";
import { demand, unlessRefused } from "../sealing/errors.js";
import type { Keyring } from "../sealing/keyring.js";
import type { Shard } from "../shard.js";
import type { Store } from "../store.js";
import { threadKey } from "./threads.js";

const BATCH = 100;

export type ThreadLabel = Pick<ThreadSummary, "name" | "tenant" | "role">;

export interface ListedThread {
  thread: string;
  activeAt: number;
  label?: ThreadLabel;
  liveRun?: string;
  expiresAt?: number;
}

export interface ThreadPage {
  items: ThreadSummary[];
  cursor: string | null;
  more: boolean;
}

export interface ThreadPlace {
  at: number;
  thread: string;
}

export const THREAD_CURSOR = /^\d{1,15}\.[\da-f]{32}$/;

const placeOf = ({ activeAt, thread }: ListedThread): ThreadPlace => ({ at: activeAt, thread });

function isNewer(one: ListedThread, other: ListedThread): boolean {
  return one.activeAt === other.activeAt ? one.thread > other.thread : one.activeAt > other.activeAt;
}

/** A thread's key is the hash of its tenant and name, so a label that was altered or moved does not fit it. */
export function openLabel(keys: Keyring, thread: string, stored: ThreadLabel): ThreadLabel {
  const { tenant, role } = stored;
  const name =
    keys.acceptsPlain && threadKey(stored.name, tenant) === thread ? stored.name : keys.openName(stored.name);
  demand(threadKey(name, tenant) === thread, "A thread's name");
  return { name, ...(tenant !== undefined && { tenant }), role };
}

/** Nothing if it was never used, or has had no run since 0.1.0. */
export async function readThreadLabel(shard: Shard, thread: string): Promise<ThreadLabel | undefined> {
  const text = await shard.read(shard.redis.hget(`${shard.prefix}threadLabels`, thread));
  return text === null ? undefined : openLabel(shard.keys, thread, JSON.parse(text));
}

async function* allAfter(store: Store, tenant?: string, first?: ThreadPlace): AsyncGenerator<ListedThread> {
  const read = (shard: Shard, after?: ThreadPlace): Promise<ListedThread[]> =>
    shard.call("listThreads", { tenant, after, count: BATCH });
  const pages = await store.each(async (shard) => ({ index: shard.index, rest: await read(shard, first) }));
  for (;;) {
    let next: (typeof pages)[number] | undefined;
    for (const page of pages)
      if (page.rest[0] && (!next || isNewer(page.rest[0], next.rest[0] as ListedThread))) next = page;
    const found = next?.rest.shift();
    if (!next || !found) return;
    yield found;
    if (next.rest.length === 0)
      next.rest = (await store.unlessDown(next.index, (shard) => read(shard, placeOf(found)))).flat();
  }
}

/** One tenant's, or else all, last active first. It leaves out those of a shard that is down, and any that was forged. */
export async function listThreads(
  store: Store,
  { tenant, after, limit }: { tenant?: string; after?: string; limit: number },
): Promise<ThreadPage> {
  const [at, thread] = after?.split(".") ?? [];
  const page: ThreadPage = { items: [], cursor: after ?? null, more: false };
  function leaveOut(refusal: PurserError): undefined {
    if (refusal.code !== "tampered") throw refusal;
    store.report(`A thread is left out of the list. ${refusal.message}`);
  }
  for await (const { label, ...found } of allAfter(store, tenant, thread ? { at: Number(at), thread } : undefined)) {
    const { thread: key, ...state } = found;
    const opened = label && unlessRefused(() => openLabel(store.keys, key, label), leaveOut);
    if (!opened || opened.tenant !== (tenant ?? opened.tenant)) continue;
    if (page.items.length === limit) return { ...page, more: true };
    page.items.push({ ...opened, ...state });
    page.cursor = `${found.activeAt}.${key}`;
  }
  return page;
}
