// Finds the runs that match a filter: on each shard by its index, and then across shards by merging.
import type { RunFilter } from "@purser/core";
import { type ListPlace, mergeShards, newestFirst, placeOf, type RunRecord } from "../run/runs.js";
import type { Shard } from "../shard.js";
import type { Store } from "../store.js";
import { type IndexHead, sievesOf, siftBlocks } from "./columns.js";
import { matches, type Query, queryOf } from "./query.js";

/** The most runs that one script reads. If there are no more than this to choose from, the index is not worth reading. */
const BATCH = 200;
const MOST_BLOCKS_AT_ONCE = 64;
const SHORTEST_ID = 20;

/** The newest `count` runs after a place that the index cannot rule out. It reads more blocks at once, the further it has to look. */
async function candidates(
  shard: Shard,
  head: IndexHead,
  query: Query,
  after: ListPlace,
  count: number,
): Promise<ListPlace[]> {
  const sieves = sievesOf(query, head.statuses, shard.keys);
  const blocks = head.blocks.toSorted((one, other) => other.to - one.to);
  let found: ListPlace[] = [];
  for (let atOnce = 1; blocks[0]; atOnce = Math.min(4 * atOnce, MOST_BLOCKS_AT_ONCE)) {
    // Blocks overlap in time if the clock has gone back, so a full page is final only once the next block is all older.
    const from = found[count - 1]?.at ?? query.from;
    if (blocks[0].to < from) break;
    const numbers = blocks.splice(0, atOnce).map(({ block }) => block);
    const more = await siftBlocks(shard, numbers, sieves, { from, to: after.at, enough: count });
    found = [...found, ...more.filter((place) => newestFirst(after, place) < 0)].sort(newestFirst).slice(0, count);
  }
  return found;
}

/** Up to `count` runs that may match, and the place to go on from if there may be more. */
async function readSome(
  shard: Shard,
  query: Query,
  after: ListPlace,
  count: number,
): Promise<{ runs: RunRecord[]; next?: ListPlace }> {
  const [named] = query.id && query.id.length >= SHORTEST_ID ? await shard.call("readRuns", { ids: [query.id] }) : [];
  if (named) return { runs: newestFirst(after, placeOf(named)) < 0 ? [named] : [] };
  const { from, to: _, tenant, ...others } = query;
  const isPlainList = Object.values(others).every((value) => value === undefined);
  const head = isPlainList ? undefined : await shard.call("readIndex", { from, to: after.at, tenant });
  if (head?.isComplete && head.runs > BATCH) {
    const places = await candidates(shard, head, query, after, count);
    return { runs: await shard.call("readRuns", { ids: places.map(({ id }) => id) }), next: places[count - 1] };
  }
  const runs = await shard.call("listRuns", { tenant, after, count: isPlainList ? count : BATCH });
  const last = runs.at(-1);
  return { runs, next: last && last.startedAt >= from ? placeOf(last) : undefined };
}

interface Reading {
  /** The run to go on after. */
  after?: RunRecord;
  /** How many the caller is likely to take. */
  expected?: number;
}

/** Newest first. It leaves out the runs of a shard that is down. A filter that is not valid is refused at once. */
export function findRuns(
  store: Store,
  filter: RunFilter,
  { after, expected = BATCH }: Reading = {},
): AsyncGenerator<RunRecord> {
  const query = queryOf(filter);
  // No id comes before the empty one, so this place follows all the runs that started at its time.
  const end: ListPlace = { at: Math.min(query.to + 1, Number.MAX_SAFE_INTEGER), id: "" };
  const start = after && after.startedAt <= query.to ? placeOf(after) : end;
  return mergeShards(store, async function* (index) {
    const unlessDown = <Result>(work: (shard: Shard) => Promise<Result>): Promise<Result[]> =>
      store.unlessDown(index, work);
    for (let place: ListPlace | undefined = start; place; ) {
      const from: ListPlace = place;
      const [some] = await unlessDown((shard) => readSome(shard, query, from, Math.min(expected, BATCH)));
      yield* some?.runs.filter((run) => matches(query, run)) ?? [];
      place = some?.next;
    }
  });
}
