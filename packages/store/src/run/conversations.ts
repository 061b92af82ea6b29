import type { Artifacts, Count, Message } from "@purser/core";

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
