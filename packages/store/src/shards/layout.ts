import { randomBytes } from "node:crypto";
import { digest } from "@purser/core";

/** Every worker keeps a few connections to each. */
export const MAX_SHARDS = 64;

/** Which shards a fleet has. */
export interface Layout {
  /** The number in each one's hash tag. Shard 0 has none, and its entry is 0. */
  tags: number[];
  /** Each count of shards that it has had, from 1. */
  counts: number[];
}

export const ONE_SHARD: Layout = { tags: [0], counts: [1] };

/** No fleet's name has a dot, so no shard's tag is another fleet's. */
export function prefixOf(fleet: string, tag = 0): string {
  return `purser:{${fleet}${tag ? `.${tag}` : ""}}:`;
}

/** Twenty hex digits, or 21 if it is sealed; and for a run on any shard but 0 two more, which name it. */
export const RUN_ID = "[0-9a-f]{20,23}";

export function newRunId(shard: number, isSealed = false): string {
  return (
    randomBytes(11)
      .toString("hex")
      .slice(0, isSealed ? 21 : 20) + (shard ? shard.toString(16).padStart(2, "0") : "")
  );
}

/** Takes a run's id, or anything that begins with one and a dot. */
export function shardIndexOf(id: string): number {
  return Number.parseInt(/^[0-9a-f]{20,21}([0-9a-f]{2})(?:\.|$)/.exec(id)?.[1] ?? "0", 16);
}

/**
 * The shards on which something of this name may have been begun, the one where it would be begun now first. At each
 * growth a name keeps its shard or goes to a new one, by even chances, so the list is short.
 */
export function placesOf(name: string, { counts }: Layout): [number, ...number[]] {
  const places: [number, ...number[]] = [0];
  for (const [position, count] of counts.slice(1).entries()) {
    const drawn = Number.parseInt(digest([name, count]).slice(0, 8), 16) % count;
    if (drawn >= (counts[position] as number)) places.unshift(drawn);
  }
  return places;
}
