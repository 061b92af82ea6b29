import {
  type BookedCall,
  type Call,
  type CallPlaces,
  type ModelReply,
  PurserError,
  type RecordedRequest,
  type RequestHead,
} from "@purser/core";
import type { Outcome } from "../agent/steps.js";
import { callOnRun } from "../run/runs.js";
import { defined } from "../sealing/envelopes.js";
import { demand } from "../sealing/errors.js";
import { openOutcome } from "../sealing/instance.js";
import { RunSeal } from "../sealing/run-seal.js";
import type { Store } from "../store.js";
import { RequestHistory, repeatedIn } from "./history.js";
import { readCallBook } from "./list.js";
import { withoutSignatures } from "./requests.js";

type StoredEvent = Pick<Call, "args" | "result" | "error"> & { text?: string };

function replyIn(value: unknown): Call["reply"] {
  const { content, finishReason, reasoning, sources } = Object(value) as ModelReply & { reasoning?: number };
  // An embedding model's outcome has none.
  if (!content) return undefined;
  const parts = withoutSignatures({ role: "assistant", content }).content as ModelReply["content"];
  return defined({ content: parts, finishReason, reasoningTokens: reasoning, sources });
}

/** Fetches the content of one run's calls, one call at a time. */
export class CallReader {
  private readonly heads = new Map<string, RequestHead | undefined>();
  private readonly histories = new Map<number, RequestHistory>();

  constructor(
    private readonly store: Store,
    private readonly runId: string,
  ) {}

  /** Unless `isWhole`, a request leaves out the messages that it begins with and an earlier one had. */
  async read({ summary, places }: BookedCall, { isWhole = false } = {}): Promise<Call> {
    const [request, outcome, asked, answered, said] = await Promise.all([
      this.request(places, isWhole),
      this.outcome(summary.agent, places),
      ...[places.args, places.result, places.text].map((number) => this.event(summary.agent, number)),
    ]);
    const { value = answered?.result, error = answered?.error } = (outcome ?? {}) as {
      value?: unknown;
      error?: Call["error"];
    };
    return defined({
      ...summary,
      ...(summary.kind === "model" ? { request, reply: replyIn(value) } : { args: asked?.args, result: value }),
      partial: said?.text,
      error: error && { code: error.code, message: error.message },
    });
  }

  private async request(places: CallPlaces, isWhole: boolean): Promise<RecordedRequest | undefined> {
    const { index = 0, step, request: position, head: hash, outputLimit } = places;
    if (position === undefined || hash === undefined) return undefined;
    const history = this.histories.get(index) ?? new RequestHistory(this.store, this.runId, index);
    this.histories.set(index, history);
    const [stored, head] = await Promise.all([history.request(position), this.head(hash)]);
    if (!stored || !head) return undefined;
    const { sealedFor = { step, head: hash } } = stored;
    demand(sealedFor.step === step && sealedFor.head === hash, "A stored request");
    const skipped = isWhole ? 0 : repeatedIn(stored);
    const settings = { ...head.settings, ...(outputLimit && { maxOutputTokens: outputLimit }) };
    return { ...head, settings, skipped, messages: await history.messages(position, stored, skipped) };
  }

  private async head(head: string): Promise<RequestHead | undefined> {
    if (!this.heads.has(head))
      this.heads.set(head, (await callOnRun(this.store, "readHead", { id: this.runId, head })).head);
    return this.heads.get(head);
  }

  private async outcome(agent: string, { index = 0, step, entry: from }: CallPlaces): Promise<Outcome | undefined> {
    if (from === undefined) return undefined;
    const [entry] = await callOnRun(this.store, "readJournal", { id: this.runId, index, from, count: 1 });
    if (!entry || !("outcome" in entry)) return undefined;
    const seal = RunSeal.of(this.store.keys, this.runId);
    return seal ? openOutcome(seal, agent, step, entry.outcome) : entry.outcome;
  }

  private async event(agent: string, number: number | undefined): Promise<StoredEvent | undefined> {
    if (number === undefined) return undefined;
    const place = { id: this.runId, stream: "events", after: `0-${number - 1}`, pageBytes: 1 } as const;
    const [entry] = (await callOnRun(this.store, "readStream", place)).entries;
    return entry?.agent === agent ? JSON.parse(entry.event as string) : undefined;
  }
}

/** One call, with all the messages of its request. */
export async function readCall(store: Store, runId: string, id: string): Promise<Call> {
  const call = (await readCallBook(store, runId)).calls.get(id);
  if (call) return new CallReader(store, runId).read(call, { isWhole: true });
  throw new PurserError(
    "unknown_call",
    `The run ${runId} has no call ${JSON.stringify(id)}. List its calls for their ids.`,
  );
}
