import { type Count, digest, type StoredMessage } from "@purser/core";
import type { Shard } from "../shard.js";

/** How a thread is known in Redis. */
export function threadKey(name: string, tenant: string | undefined): string {
  return digest([tenant, name]);
}

/** A message as a thread stores it: with the counts that providers gave since the one before. Format 1 has no `runId`. */
export type SaidEntry = StoredMessage & { counts?: Count[]; runId?: string; id?: string };

/** A cut says that what follows it goes on from the first `cut` entries, and not from those just before it. */
export type ThreadEntry = SaidEntry | { cut: number };

export function messageIn({ counts: _, runId: __, id: ___, ...message }: SaidEntry): StoredMessage {
  return message;
}

export const hashOfEntry = (entry: SaidEntry): string => digest(messageIn(entry));

/** A request for tools keeps its results, which may have come after its cut was asked for. */
function pastResults(entries: readonly ThreadEntry[], length: number): number {
  let kept = length;
  while (Object(entries[kept]).role === "tool") kept++;
  return kept;
}

/** The entries that no cut has dropped, each with its position. */
export function standingIn(entries: readonly ThreadEntry[]): [position: number, entry: SaidEntry][] {
  const standing: [number, SaidEntry][] = [];
  for (let position = entries.length - 1; position >= 0; position--) {
    const entry = entries[position] as ThreadEntry;
    if ("cut" in entry) position = pastResults(entries, Math.min(entry.cut, position));
    else standing.push([position, entry]);
  }
  return standing.reverse();
}

export const storedIn = (entries: readonly ThreadEntry[]): StoredMessage[] =>
  standingIn(entries).map(([, entry]) => messageIn(entry));

/**
 * What a thread has stored, or the first `upTo` of that, with its files by ref.
 * An interrupted run leaves tool calls with no result.
 */
export async function readThread(
  shard: Shard,
  thread: string,
  upTo?: number,
): Promise<{ entries: ThreadEntry[]; stored: StoredMessage[]; counts: Count[] }> {
  const entries: ThreadEntry[] = [];
  while (entries.length !== upTo) {
    const page = await shard.call("readThread", { thread, from: entries.length, upTo });
    if (page.length === 0) break;
    entries.push(...page);
  }
  return { entries, stored: storedIn(entries), counts: standingIn(entries).flatMap(([, { counts = [] }]) => counts) };
}

/** How much a thread has stored, and at that same moment the run whose turn it is. */
export function readThreadHead(shard: Shard, thread: string): Promise<{ length: number; liveRun?: string }> {
  return shard.call("readThreadHead", { thread });
}

/** False if the thread has a run that has not ended. */
export function deleteThread(shard: Shard, thread: string, tenant?: string): Promise<boolean> {
  return shard.commit("deleteThread", { thread, tenant });
}
