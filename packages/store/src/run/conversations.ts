import type { Artifacts, Count, Message, StoredMessage } from "@purser/core";
import type { Store } from "../store.js";
import { readOrder } from "./streams.js";

/** A stored conversation is a chain of artifacts, each with what was added to the one before. */
export interface Segment<Frame> {
  previous?: string;
  /** Absent if it is the previous one's. */
  frame?: Frame;
  messages: Message[];
  counts?: Count[];
}

export async function readConversation<Frame>(
  artifacts: Artifacts,
  ref: string,
): Promise<{ frame: Frame; messages: Message[]; counts: Count[] }> {
  const chain: Segment<Frame>[] = [];
  for (let next: string | undefined = ref; next; next = chain.at(-1)?.previous) {
    chain.push(JSON.parse(await artifacts.get(next)));
  }
  return {
    frame: chain.find((segment) => segment.frame)?.frame as Frame,
    messages: chain.toReversed().flatMap((segment) => segment.messages),
    counts: chain[0]?.counts ?? [],
  };
}

/** What the agents of a handoff chain had added to the conversation before the last handoff. `earlier` is an instance's. */
export async function readHandedOn(store: Store, runId: string, earlier: number[]): Promise<StoredMessage[]> {
  const orders = await Promise.all(earlier.slice(1).map((seq) => readOrder(store, runId, seq)));
  return orders.flatMap(({ messages = [] }) => messages);
}
