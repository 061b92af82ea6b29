import { DEFAULT_LIMITS, digest, type Message, type PurserError, type RecordedMessage } from "@purser/core";
import { readInstance } from "../agent/turns.js";
import { ArtifactStore } from "../run/artifacts.js";
import { readConversation, readHandedOn } from "../run/conversations.js";
import { withRefs } from "../run/files.js";
import { callOnRun, onRun } from "../run/runs.js";
import { readThread } from "../run/threads.js";
import { demand } from "../sealing/errors.js";
import { InstanceSeal } from "../sealing/instance.js";
import type { Store } from "../store.js";
import { checkOf, isSpan, RequestChain, type Span, type StoredRequest, sourcesOf } from "./requests.js";

const isSource = (part: unknown): part is Span => isSpan(part) && part.check !== undefined;

/** Reads one instance's requests, and what they point to. Its calls must take turns. */
export class RequestHistory {
  private readonly chain = new RequestChain<RecordedMessage>({ role: "gone" });
  private sources: Map<string, Message[]> | undefined;
  private length = 0;

  constructor(
    private readonly store: Store,
    private readonly runId: string,
    private readonly index: number,
  ) {}

  async request(position: number): Promise<StoredRequest | undefined> {
    return (await this.read(position, 1))[0];
  }

  /** The messages of the request at `position`, less the first `skipped`. */
  async messages(position: number, { id, parts }: StoredRequest, skipped: number): Promise<RecordedMessage[]> {
    const own = parts.slice(parts.findLastIndex(isSpan) + 1) as RecordedMessage[];
    if (own.length === lengthOf(parts) - skipped) return own;
    while (this.length <= position) {
      const batch = await this.read(this.length);
      demand(batch.length > 0, "A stored request");
      for (const request of batch) await this.add(request);
    }
    return this.chain.itemsOf(id, skipped);
  }

  private read(from: number, count?: number): Promise<StoredRequest[]> {
    return callOnRun(this.store, "readRequests", { id: this.runId, index: this.index, from, count });
  }

  private async add({ id, parts }: StoredRequest): Promise<void> {
    if (parts.some(isSource)) this.sources ??= await this.readSources();
    const checked = (span: Span): (RecordedMessage | Span)[] => {
      const messages = this.sources?.get(span.of)?.slice(span.from, span.from + span.count) ?? [];
      return checkOf(messages.map(digest)) === span.check ? messages : [span];
    };
    this.chain.add(
      id,
      parts.flatMap((part) => (isSource(part) ? checked(part) : [part])),
    );
    this.length++;
  }

  private async readSources(): Promise<Map<string, Message[]>> {
    const { store, runId } = this;
    const ref = `${runId}.${this.index}`;
    const stored = (await onRun(store, runId, (shard) => readInstance(shard, ref))).instance;
    const { thread, order, tenant, earlier } = InstanceSeal.of(store.keys, ref, stored)?.instance ?? stored;
    const shard = await store.shardOf(runId);
    const said = thread ? (await readThread(shard, thread.key, thread.length)).stored : [];
    const artifacts = new ArtifactStore(store, { tenant, near: shard, limits: () => DEFAULT_LIMITS });
    const inherited = order.conversation && (await readConversation(artifacts, order.conversation).catch(unlessGone));
    return new Map([
      ...sourcesOf("thread", said),
      ...sourcesOf("fork", inherited ? withRefs(inherited.messages) : []),
      ...sourcesOf("handoffs", await readHandedOn(store, runId, earlier)),
    ]);
  }
}

function unlessGone(error: PurserError): undefined {
  if (error.code !== "unknown_artifact") throw error;
}

const lengthOf = (parts: StoredRequest["parts"]): number =>
  parts.reduce((sum, part) => sum + (isSpan(part) ? part.count : 1), 0);

/** How many messages a request begins with that an earlier one had in the same order. Its last is never among them. */
export function repeatedIn({ parts }: StoredRequest): number {
  let [count, next]: [number, number | undefined] = [0, undefined];
  for (const part of parts) {
    if (!isSpan(part) || part.isNew) break;
    if (part.from !== (next ?? part.from) && !(isSource(part) && part.from === 0)) break;
    [count, next] = [count + part.count, part.from + part.count];
  }
  return Math.min(count, lengthOf(parts) - 1);
}
