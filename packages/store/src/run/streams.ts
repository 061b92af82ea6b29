import { type Amounts, type Envelope, type RunEvent, traceparentOf, type Usage } from "@purser/core";
import { toApproval } from "../agent/approvals.js";
import type { OrderPayload } from "../agent/steps.js";
import type { Mark } from "../durability/durability.js";
import type { Shard } from "../shard.js";
import type { Store } from "../store.js";
import { callOnRun, readList } from "./runs.js";

export interface Page<Item> {
  items: Item[];
  /** Where the next page starts. */
  cursor: string;
  /** `more` can be read now; `live` may come later; `ended` is the end of a run that has ended. */
  rest: "more" | "live" | "ended";
  mark?: Mark;
}

export interface Reading {
  /** A page ends with the entry that brings it to this size. Default: 4 MiB. */
  pageBytes?: number;
  /** So that `isKept` can be asked of the page. */
  marked?: true;
}

export type ReadPage<Item> = (store: Store, runId: string, after: string, reading?: Reading) => Promise<Page<Item>>;

export const START = "0";

type Fields<Name extends string> = Record<Name | "entryId", string>;

interface RunFacts {
  trimmed?: boolean;
  traceparent?: string;
}

/** Each entry has its fields as they were stored. `drained` says that the stream has no more for now. */
export interface StoredPage extends RunFacts {
  entries: Fields<string>[];
  drained?: true;
  ended?: boolean;
  mark?: Mark;
}

async function readPage<Name extends string, Item>(
  store: Store,
  stream: "envelopes" | "events",
  runId: string,
  after: string,
  toItem: (fields: Fields<Name>, cursor: string, run: RunFacts) => Item | Item[],
  reading?: Reading,
): Promise<Page<Item>> {
  const page = await callOnRun(store, "readStream", { id: runId, stream, after: `0-${after}`, ...reading });
  const { drained, ended, mark, ...run } = page;
  const entries = page.entries as Fields<Name>[];
  const cursorOf = ({ entryId }: Fields<Name>): string => entryId.slice("0-".length);
  const last = entries.at(-1);
  return {
    items: entries.flatMap((fields) => toItem(fields, cursorOf(fields), run)),
    cursor: last ? cursorOf(last) : after,
    rest: drained ? (ended ? "ended" : "live") : "more",
    mark,
  };
}

/** Waits for the replicas, a few seconds at most. False if a failover could still take back what the page has. */
export async function isKept(store: Store, runId: string, { mark }: Page<unknown>): Promise<boolean> {
  return !mark || (await (await store.shardOf(runId)).confirm(mark)).kind === "kept";
}

/**
 * For a reader that follows a stream: nothing, until the replicas have the page. Other entries take the numbers of those
 * that a failover loses, so a cursor from a lost page would skip them, and perhaps the run's end.
 */
export async function readKept<Item>(
  read: ReadPage<Item>,
  store: Store,
  runId: string,
  after: string,
  pageBytes?: number,
): Promise<Page<Item> | undefined> {
  const page = await read(store, runId, after, { pageBytes, marked: true });
  return (await isKept(store, runId, page)) ? page : undefined;
}

type TextEvent = Extract<RunEvent, { type: "text" }>;

/** What a reader who is at `after` needs of a stored text: see text.lua. */
function textEvents(
  { isDelta, said = 0, firstDelta, ...event }: TextEvent & { isDelta?: true; said?: number; firstDelta?: string },
  after: string,
  trimmed: boolean,
): RunEvent[] {
  if (!trimmed) return event.text.length > said ? [{ ...event, text: event.text.slice(said) }] : [];
  if (isDelta) return [];
  const { agent, callId, cursor } = event;
  const mayHaveSeenSome = firstDelta !== undefined && Number(firstDelta.slice("0-".length)) <= Number(after);
  // With the cursor before the text's, a reader that stops between the two gets both again.
  const reset: RunEvent = { type: "text_reset", cursor: String(Number(cursor) - 1), agent, callId, textOnly: true };
  return mayHaveSeenSome ? [reset, event] : [event];
}

export function readEvents(store: Store, runId: string, after: string, reading?: Reading): Promise<Page<RunEvent>> {
  return readPage<"agent" | "event", RunEvent>(
    store,
    "events",
    runId,
    after,
    ({ agent, event }, cursor, { trimmed = false }) => {
      const { approval, ...fields } = JSON.parse(event);
      if (fields.type === "text") return textEvents({ cursor, agent, ...fields }, after, trimmed);
      return { cursor, agent, ...fields, ...(approval && toApproval(approval)) };
    },
    reading,
  );
}

type EnvelopeField = "id" | "sender" | "recipient" | "kind" | "cause" | "payload" | "refs" | "tokens" | "role" | "at";

export function readEnvelopes(store: Store, runId: string, after: string, reading?: Reading): Promise<Page<Envelope>> {
  const toEnvelope = (fields: Fields<EnvelopeField>, cursor: string, { traceparent }: RunFacts): Envelope => ({
    msg_id: `${runId}:${fields.id}`,
    seq: Number(cursor),
    sender: fields.sender,
    recipient: fields.recipient,
    kind: fields.kind as Envelope["kind"],
    correlation_id: runId,
    causation_id: fields.cause ? `${runId}:${fields.cause}` : null,
    payload: JSON.parse(fields.payload),
    refs: JSON.parse(fields.refs),
    tokens: Number(fields.tokens),
    role: fields.role || null,
    at: Number(fields.at),
    traceparent: traceparentOf({ runId, traceparent }, fields.sender),
  });
  return readPage(store, "envelopes", runId, after, toEnvelope, reading);
}

/** All the envelopes that a run has now. */
export async function* allEnvelopes(store: Store, runId: string, start = START): AsyncGenerator<Envelope> {
  for (let after = start; ; ) {
    const { items, cursor, rest } = await readEnvelopes(store, runId, after);
    yield* items;
    if (rest !== "more") return;
    after = cursor;
  }
}

export function readOrder(store: Store, runId: string, seq: number): Promise<OrderPayload> {
  return callOnRun(store, "readPayload", { id: runId, seq });
}

const UNWATCHED_POLL_MS = 1_000;

/** While the run's shard cannot be opened, `listener` is called now and then, so that a wait outlasts the outage. */
export async function watchShard(
  store: Store,
  runId: string,
  listener: () => void,
  watch: (shard: Shard) => Promise<() => void>,
): Promise<() => void> {
  const shard = await store.shardOf(runId).catch(() => undefined);
  if (shard) return watch(shard);
  const timer = setInterval(listener, UNWATCHED_POLL_MS);
  return () => clearInterval(timer);
}

/** Calls `listener` soon after either of a run's streams grows; not always, so poll as well. */
export function watchRun(store: Store, runId: string, listener: () => void): Promise<() => void> {
  return watchShard(store, runId, listener, ({ channels, prefix }) =>
    channels.listen(`${prefix}run:${runId}`, listener),
  );
}

export interface LedgerLine {
  at: number;
  agent: string;
  step: number;
  kind: "model" | "tool" | "step" | "charge" | "correction";
  /** Of the model, tool or step. */
  name?: string;
  /** The id of that try. */
  call?: string;
  /** Whole numbers, with `usd` in billionths of a dollar. One that is left out is 0, and a correction's may be negative. */
  amounts: Amounts;
  usage?: Usage;
  /** Nobody confirmed all of it, so a bound was booked. */
  estimated?: true;
  /** Usage was above the hold. */
  overrun?: true;
}

export function readLedger(store: Store, runId: string, from = 0): AsyncGenerator<LedgerLine> {
  return readList(store, "readLedger", { id: runId, from });
}
