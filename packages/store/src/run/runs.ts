import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type AgentSummary,
  type Amounts,
  type Dimension,
  PurserError,
  type RunSummary,
  type StopReason,
  type Usage,
} from "@purser/core";
import type { Answer, JsonText, Order } from "../agent/steps.js";
import type { Args, ListTransition, Reply, RunTransition } from "../protocol.js";
import type { Shard } from "../shard.js";
import { RUN_ID } from "../shards/layout.js";
import { flushTrash } from "../storage/moves.js";
import type { Store } from "../store.js";

export interface NodeRecord {
  index: number;
  parent?: number;
  closed?: true;
  /** Rises with every change in this node's subtree. */
  revision?: number;
  limit: Amounts;
  spent: Amounts;
  estimated?: Amounts;
  held: Amounts;
  carved: Amounts;
  overrun: Amounts;
}

export interface RunRecord
  extends Pick<
    RunSummary,
    | "runId"
    | "role"
    | "tenant"
    | "thread"
    | "openApprovals"
    | "version"
    | "replayOf"
    | "lastAgent"
    | "state"
    | "continues"
    | "successor"
    | "waitingFor"
    | "startsAt"
  > {
  stopReason?: StopReason;
  startedAt: number;
  endedAt?: number;
  deadline: number;
  /** How many instances and envelopes it has. */
  agents: number;
  seq: number;
  node: NodeRecord;
  answer?: Answer;
  unread?: { id: string; to: string }[];
  /** It was given up, and nothing of it can be trusted. It shows no agents. */
  isDamaged?: true;
  /** As scripts give it, for a sealed run. */
  seal?: string;
}

/** Other agents and nodes are named by index. */
export interface AgentRecord extends Pick<AgentSummary, "id" | "role" | "state" | "note" | "handedTo"> {
  parent?: number;
  /** The first instance of its handoff chain. */
  task: number;
  stopReason?: StopReason;
  /** Steps with no outcome yet. */
  open: number;
  /** The stored format in which its journal was begun. */
  format: number;
  patches?: string[];
  spent: Amounts;
  estimated?: Amounts;
  held: Amounts;
  usage?: Partial<Usage>;
  /** Tokens spent since its last envelope. */
  unreported: number;
  drawsOn: number;
  /** The node that was carved for it. */
  node?: NodeRecord;
}

export interface NewRun {
  order: Order;
  limit: Amounts;
  /** The dimensions in which it could be started again with more. No output limit is lowered for these. */
  growable?: Partial<Record<Dimension, boolean>>;
  timeoutMs: number;
  /** Which of `limit` and `timeoutMs` are defaults, to be replaced by the fleet's if it has yet to register. */
  defaulted: { budget: boolean; timeout: boolean };
  /** Of the registry that the order was checked against. */
  digest: string | undefined;
  context?: JsonText;
  tenant?: string;
  traceparent?: string;
  replay?: { of: string; ref: string; goesOn?: true };
  /** The keys of the artifacts that it names. */
  artifacts?: string[];
  thread?: string;
  threadName?: string;
  idempotencyKey?: string;
  cut?: number;
  messageId?: string;
  onBusy?: "steer" | "reject";
  whenExhausted?: "ask";
  uncached?: true;
  /** When it is to begin. */
  at?: number;
  /** The run that it goes on from, if that is kept. */
  succeeds?: string;
  /** All the runs that it goes on from. */
  family?: string[];
  /** A digest of what the idempotency key stands for. */
  request?: string;
}

const IS_RUN_ID = new RegExp(`^${RUN_ID}$`);

export async function onRun<Result>(
  store: Store,
  id: string,
  send: (shard: Shard) => Promise<Result>,
): Promise<NonNullable<Result>> {
  const result = IS_RUN_ID.test(id) ? await send(await store.shardOf(id)) : undefined;
  if (result != null) return result;
  throw unknownRun(store, id);
}

export function unknownRun(store: Store, id: string): PurserError {
  return new PurserError(
    "unknown_run",
    `The fleet "${store.fleet}" has no run ${JSON.stringify(id)}. Check the id; a finished run is deleted after retentionMs.`,
  );
}

/** Calls a transition that replies with nothing if there is no such run. */
export function callOnRun<Name extends RunTransition>(
  store: Store,
  transition: Name,
  args: Args<Name>,
): Promise<NonNullable<Reply<Name>>> {
  return onRun(store, args.id, (shard) => shard.call(transition, args));
}

/** Reads a list that a transition gives in batches. */
export async function* readList<Name extends ListTransition>(
  store: Store,
  transition: Name,
  args: Args<Name>,
): AsyncGenerator<NonNullable<Reply<Name>>[number]> {
  for (let from = args.from; ; ) {
    const items = await callOnRun(store, transition, { ...args, from });
    if (items.length === 0) return;
    yield* items;
    from += items.length;
  }
}

const CLOSING_POLL_MS = 20;

async function isLive(shard: Shard, id: string): Promise<boolean> {
  const found = await shard.call("readRun", { id, ifEnded: true });
  return found !== undefined && "isLive" in found;
}

/** Resolves once the run has ended. False if it had ended in some other way. */
export async function cancelRun(store: Store, id: string): Promise<boolean> {
  async function finish(shard: Shard, applied: boolean): Promise<void> {
    await shard.finishDeferred();
    // It waits briefly for its workers to say what its calls cost. If they are dead, no other process need be sweeping.
    while (applied && (await isLive(shard, id))) {
      await sleep(CLOSING_POLL_MS);
      await shard.finishDeferred();
    }
  }
  return (await onRun(store, id, (shard) => shard.commit("cancel", { id }, ({ applied }) => finish(shard, applied))))
    .applied;
}

/** Deletes all that Redis and storage have of a run that has ended, but not its thread's messages. False if it is live. */
export function deleteRun(store: Store, id: string): Promise<boolean> {
  return onRun(store, id, async (shard) => {
    // Read first, as after a deletion whose reply was lost there is no such run either.
    const { redis, prefix } = shard;
    const [isHot, hasMoved] = await shard.read(
      Promise.all([redis.exists(`${prefix}run:${id}`), redis.hexists(`${prefix}stubs`, id)]),
    );
    if (!isHot && !hasMoved) return undefined;
    const before = await shard.call("readStorage", {});
    if (hasMoved) await shard.storage.verify(before.id as string);
    for (;;) {
      const state = await shard.call("deleteRun", { id });
      if (state === "live") return false;
      if (state !== "more") break;
    }
    // Its mark covers the deletion.
    await shard.commit("listExpired", {});
    // A process with no storage leaves the run's artifacts there to the supervisor.
    if (shard.storage.location) await flushTrash(shard, before.now);
    return true;
  });
}

/** A run, and one batch of its agents from the index `from` if that is given, as they were at one moment. */
export async function readRunPart(store: Store, args: Omit<Args<"readRun">, "ifEnded">): Promise<WholeRun> {
  const found = await callOnRun(store, "readRun", args);
  assert("run" in found);
  return { run: found.run, agents: found.agents ?? [] };
}

export async function readRun(store: Store, id: string): Promise<RunRecord> {
  return (await readRunPart(store, { id })).run;
}

/** As `readRun`, but resolves only once no failover can undo what it read. */
export async function readKeptRun(store: Store, id: string): Promise<RunRecord> {
  const found = await onRun(store, id, (shard) => shard.commit("readRun", { id }));
  assert("run" in found);
  return found.run;
}

/** The `context` that a run was started with. */
export async function readContext(store: Store, id: string): Promise<unknown> {
  return (await callOnRun(store, "readSetting", { id })).context;
}

export interface WholeRun {
  run: RunRecord;
  agents: AgentRecord[];
}

/** A large run takes several reads, so a live one may change on the way. */
export async function readWholeRun(store: Store, id: string, { withAnswer = false } = {}): Promise<WholeRun> {
  return withAllAgents(store, await readRunPart(store, { id, from: 0, withAnswer }));
}

/** With its answer. `undefined` while it is live, or while a failover could undo its ending and lead to another. */
export async function readEndedRun(store: Store, id: string): Promise<WholeRun | undefined> {
  const first = await callOnRun(store, "readRun", { id, from: 0, withAnswer: true, ifEnded: true });
  if ("isLive" in first || (first.mark && (await (await store.shardOf(id)).confirm(first.mark)).kind !== "kept"))
    return undefined;
  return withAllAgents(store, { run: first.run, agents: first.agents ?? [] });
}

async function withAllAgents(store: Store, { run, agents }: WholeRun): Promise<WholeRun> {
  const id = run.runId;
  while (agents.length < run.agents) {
    agents.push(...(await readRunPart(store, { id, from: agents.length })).agents);
  }
  return { run, agents };
}

/** Where a run stands in a list. */
export type ListPlace = { at: number; id: string };

export const placeOf = ({ startedAt, runId }: RunRecord): ListPlace => ({ at: startedAt, id: runId });

export function newestFirst(one: ListPlace, other: ListPlace): number {
  return other.at - one.at || Number(other.id > one.id) - Number(other.id < one.id);
}

/** Joins one list from each shard, each of them newest first. */
export async function* mergeShards(
  store: Store,
  listOf: (index: number) => AsyncGenerator<RunRecord, void>,
): AsyncGenerator<RunRecord> {
  await store.refresh();
  const lists = store.layout.tags.map((_, index) => listOf(index));
  const heads = await Promise.all(lists.map(async (list) => ({ list, run: (await list.next()).value })));
  for (;;) {
    let next: (typeof heads)[number] | undefined;
    for (const head of heads)
      if (head.run && (!next?.run || newestFirst(placeOf(head.run), placeOf(next.run)) < 0)) next = head;
    if (!next?.run) return;
    yield next.run;
    next.run = (await next.list.next()).value;
  }
}

/**
 * Newest first, from the one after the run `after`. `isLive` is for all tenants' runs that have not ended.
 * It leaves out the runs of a shard that is down. For other filters, see find/find.ts.
 */
export async function* listRuns(
  store: Store,
  { tenant, after, isLive }: { tenant?: string; after?: string } & { isLive?: true } = {},
): AsyncGenerator<RunRecord> {
  const last = after === undefined ? undefined : await readRun(store, after).catch(unlessUnknown);
  if (after !== undefined && !(last && last.tenant === (tenant ?? last.tenant))) return;
  yield* mergeShards(store, async function* (index) {
    for (let from = last; ; ) {
      const args = { tenant, isLive, after: from && placeOf(from), count: 100 };
      const runs = (await store.unlessDown(index, (shard) => shard.call("listRuns", args))).flat();
      if (runs.length === 0) return;
      // A sealed run says whose it is, whatever list it has been put in.
      yield* runs.filter((run) => run.tenant === (tenant ?? run.tenant));
      from = runs.at(-1);
    }
  });
}

function unlessUnknown(error: PurserError): undefined {
  if (error.code !== "unknown_run") throw error;
}
