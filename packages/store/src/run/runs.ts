import assert from "node:assert";
import { randomBytes } from "node:crypto";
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
    "runId" | "role" | "tenant" | "thread" | "openApprovals" | "version" | "replayOf" | "lastAgent" | "state"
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
  /** It was given up, and nothing of it can be trusted. It shows no agents. */
  isDamaged?: true;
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
  /** A digest of what the idempotency key stands for. */
  request?: string;
}

export type Started = { status: "started" | "key_taken"; id: string } | { status: "registry_changed" };

/** Its caller will start it again, and with no idempotency key that would be a second run. */
async function withdraw(store: Store, id: string): Promise<string> {
  if (!(await store.call("cancel", { id }))) return "The run was lost, so start it again.";
  const { stopReason, node } = await readRun(store, id);
  const isUntouched = stopReason === "cancelled" && Object.keys({ ...node.spent, ...node.held }).length === 0;
  if (isUntouched) return "The run was cancelled before it made a call, so start it again.";
  return `The run ${id} has ended, but may have made calls. Look at it before you start it again.`;
}

export async function startRun(store: Store, run: NewRun): Promise<Started> {
  const id = randomBytes(10).toString("hex");
  try {
    // A web route may be frozen as soon as it answers.
    return await store.commit("start", { ...run, id }, () => store.queues.flush());
  } catch (error) {
    if ((error as PurserError).code !== "not_replicated") throw error;
    const remedy = run.idempotencyKey ? "Then start it again with the same key." : await withdraw(store, id);
    throw new PurserError("not_replicated", `${(error as PurserError).message} ${remedy}`);
  }
}

async function onRun<Result>(store: Store, id: string, send: () => Promise<Result>): Promise<NonNullable<Result>> {
  const result = /^[0-9a-f]{20}$/.test(id) ? await send() : undefined;
  if (result != null) return result;
  throw new PurserError(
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
  return onRun(store, args.id, () => store.call(transition, args));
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

async function isLive(store: Store, id: string): Promise<boolean> {
  const found = await store.call("readRun", { id, ifEnded: true });
  return found !== undefined && "isLive" in found;
}

/** Resolves once the run has ended. False if it had ended in some other way. */
export async function cancelRun(store: Store, id: string): Promise<boolean> {
  async function finish({ applied }: { applied: boolean }): Promise<void> {
    await store.finishDeferred();
    // It waits briefly for its workers to say what its calls cost. If they are dead, no other process need be sweeping.
    while (applied && (await isLive(store, id))) {
      await sleep(CLOSING_POLL_MS);
      await store.finishDeferred();
    }
  }
  return (await onRun(store, id, () => store.commit("cancel", { id }, finish))).applied;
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

/** The `context` that a run was started with. */
export async function readContext(store: Store, id: string): Promise<unknown> {
  const json = await store.redis.hget(`${store.prefix}run:${id}`, "context");
  return json === null ? undefined : JSON.parse(json);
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
  if ("isLive" in first || (first.mark && (await store.confirm(first.mark)).kind !== "kept")) return undefined;
  return withAllAgents(store, { run: first.run, agents: first.agents ?? [] });
}

async function withAllAgents(store: Store, { run, agents }: WholeRun): Promise<WholeRun> {
  const id = run.runId;
  while (agents.length < run.agents) {
    agents.push(...(await readRunPart(store, { id, from: agents.length })).agents);
  }
  return { run, agents };
}

/** Newest first, from the one after the run `after`. */
export async function* listRuns(
  store: Store,
  { tenant, after: start }: { tenant?: string; after?: string } = {},
): AsyncGenerator<RunRecord> {
  for (let after = start; ; ) {
    const page = await store.call("listRuns", { tenant, after, count: 100 });
    if (page.length === 0) return;
    yield* page;
    after = page.at(-1)?.runId;
  }
}
