import {
  type Call,
  type CallSummary,
  PurserError,
  type RunEvent,
  type RunResult,
  type RunStatus,
  Wakeup,
} from "@purser/core";
import { readCall } from "@purser/store/calls/content";
import { readCallBook } from "@purser/store/calls/list";
import { type BoardState, readBoard } from "@purser/store/run/board";
import { watchEnd } from "@purser/store/run/endings";
import { cancelRun, deleteRun, readEndedRun, readWholeRun } from "@purser/store/run/runs";
import {
  type Page,
  type ReadPage,
  readEnvelopes,
  readEvents,
  readKept,
  START,
  watchRun,
} from "@purser/store/run/streams";
import { resultOf, statusOf } from "@purser/store/run/summaries";
import type { Store } from "@purser/store/store";
import { acceptRecorded, type Extension, emit, extend, type Keyed, send, stopReply } from "./live.js";
import { type ContinueOptions, continueRun } from "./successor/continue.js";

/** In case a notice is lost. */
const POLL_MS = 1_000;

export interface Run<Output = unknown> {
  readonly id: string;
  /** Resolves for every ending, and waits through Redis outages. Aborting `signal` does not cancel the run. */
  result(options?: { signal?: AbortSignal }): Promise<RunResult<Output>>;
  status(): Promise<RunStatus>;
  /** Ends the run as `cancelled`, and aborts its calls in flight. False if it had ended in some other way. */
  cancel(): Promise<boolean>;
  /**
   * Gives the agent that must answer, or `to`, a message. Code reads it with `ctx.receive`, and a model before its next
   * round. Throws `too_late` if that agent is past reading it. If it ends without reading it, the result's `unread`
   * says so.
   *
   * The message follows that agent's task through handoffs, and gives a model `maxRounds` afresh. Its `message` event
   * is followed by `message_used` or `message_too_late`. Once the answering agent has read it, it is kept in the run's
   * thread.
   */
  send(message: unknown, options?: Keyed & { to?: string }): Promise<{ id: string; to: string; applied: boolean }>;
  /**
   * Stops the reply in progress and keeps what it has said. The agent goes on with its next message. False if there was
   * no reply.
   *
   * A call that has not begun is withdrawn, with its approval. A child that code has spawned goes on. With no next
   * message, the run ends as `cancelled`, with the code `reply_stopped` and the text as `partial`. A stop that has
   * refused nothing lapses when the handler begins to sleep or to wait for a message.
   */
  stopReply(): Promise<boolean>;
  /**
   * Gives `ctx.waitFor` an event, which is kept until it is awaited, by this run or one that goes on from it.
   *
   * Throws `too_late` if the run is `done`.
   */
  emit(name: string, payload?: unknown, options?: Keyed): Promise<{ applied: boolean }>;
  /**
   * Adds to a live run's budget or time.
   *
   * Children get the new deadline too, unless they were given an earlier one.
   */
  extend(extension: Extension): Promise<{ applied: boolean }>;
  /**
   * After a bad ending: its one successor, which reuses all that this run finished and repeats no effect.
   *
   * The successor has this run's input, files, context, tenant, thread, `ctx.runId`, unused events and read messages.
   * It knows a model's call by its messages alone, so one whose prompt was edited is made again. What `stopReply`
   * withdrew stays withdrawn, unless that stop ended the run. A run that is live, done, damaged or a replay is refused.
   */
  continue(options?: ContinueOptions): Promise<Run<Output>>;
  /**
   * Lets its parked agents keep the answers to prompts that have since been edited. Resolves with their ids.
   *
   * It covers the model calls made so far, and never a tool's call or a child's task. An instance that began under
   * release 0.1 did not journal what `maxRounds`, `attempts` and `fallback` decided, so an edit of those can park it
   * too.
   */
  acceptRecorded(): Promise<string[]>;
  /**
   * Deletes it now, and not at the end of `retentionMs`. Throws `run_live` unless it has ended. Its thread keeps its
   * messages.
   *
   * Its idempotency key and callback URLs go with it, and it is not archived.
   */
  delete(): Promise<void>;
  /** The blackboard as it is now, and every write that it refused. */
  board(): Promise<BoardState>;
  /** Each try at a model or a tool so far, in the order in which they began, with its time and cost. */
  calls(): Promise<CallSummary[]>;
  /** One of those, with its content: a model's request and reply, or a tool's arguments and result. */
  call(id: string): Promise<Call>;
  /**
   * From the start, or from the event after the cursor, to the run's end. Aborting `signal` ends the loop only. A
   * minute after the end, each reply's pieces become one `text`. A reader that resumes within such a reply first gets
   * a `text_reset` with `textOnly`. Unless durability is off, an event is given only once Redis's replicas have it,
   * so no failover takes it back.
   */
  events(options?: { after?: string; signal?: AbortSignal }): AsyncIterable<RunEvent>;
  /** The output of each agent that finishes, up to the run's end, however it ends. Default: of every role. */
  outputs(options?: { role?: string; signal?: AbortSignal }): AsyncIterable<{ agent: string; output: unknown }>;
}

/** Yields at once, and then whenever the run may have changed, until `signal` aborts. */
async function* changes(
  store: Store,
  id: string,
  signal: AbortSignal | undefined,
  watch: typeof watchRun,
  pollMs?: number,
): AsyncGenerator<void> {
  const wakeup = new Wakeup();
  const stopWatching = await watch(store, id, wakeup.notify);
  signal?.addEventListener("abort", wakeup.notify);
  try {
    while (!signal?.aborted) {
      yield;
      await wakeup.wait(pollMs);
    }
  } finally {
    signal?.removeEventListener("abort", wakeup.notify);
    stopWatching();
  }
}

function unlessOutage(error: unknown): undefined {
  if (!(error instanceof PurserError) || error.code !== "redis_unreachable") throw error;
}

export function runHandle<Output>(store: Store, id: string): Run<Output> {
  async function* follow<Item>(read: ReadPage<Item>, start: string, signal?: AbortSignal): AsyncGenerator<Item> {
    let cursor = start;
    for await (const _ of changes(store, id, signal, watchRun, POLL_MS)) {
      let page: Page<Item> | undefined;
      do {
        page = await readKept(read, store, id, cursor).catch(unlessOutage);
        for (const item of page?.items ?? []) {
          if (signal?.aborted) return;
          yield item;
        }
        cursor = page?.cursor ?? cursor;
      } while (page?.rest === "more");
      if (page?.rest === "ended") return;
    }
  }

  return {
    id,
    status: async () => statusOf(await readWholeRun(store, id)),
    cancel: () => cancelRun(store, id),
    send: (message, options = {}) => send(store, id, message, options),
    stopReply: () => stopReply(store, id),
    emit: (name, payload, options = {}) => emit(store, id, name, payload, options),
    extend: (extension) => extend(store, id, extension),
    continue: async (options = {}) => runHandle(store, await continueRun(store, id, options)),
    acceptRecorded: () => acceptRecorded(store, id),
    async delete() {
      if (!(await deleteRun(store, id)))
        throw new PurserError("run_live", `The run ${id} has not ended. Await or cancel it first.`);
    },
    board: () => readBoard(store, id),
    calls: async () => [...(await readCallBook(store, id)).calls.values()].map(({ summary }) => summary),
    call: (callId) => readCall(store, id, callId),

    async result({ signal } = {}) {
      for await (const _ of changes(store, id, signal, watchEnd)) {
        const whole = await readEndedRun(store, id).catch(unlessOutage);
        if (whole?.run.answer) return resultOf(whole, whole.run.answer);
      }
      throw signal?.reason;
    },

    async *events({ after = START, signal } = {}) {
      if (!/^\d{1,15}$/.test(after)) {
        throw new PurserError("invalid_option", "`after` is not a cursor. Pass the `cursor` of an event of this run.");
      }
      yield* follow(readEvents, after, signal);
    },

    async *outputs({ role, signal } = {}) {
      for await (const envelope of follow(readEnvelopes, START, signal)) {
        if (envelope.kind !== "result" || (role !== undefined && envelope.role !== role)) continue;
        yield { agent: envelope.sender, output: envelope.payload.output };
      }
    },
  };
}
