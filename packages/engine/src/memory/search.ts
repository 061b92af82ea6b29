import { type Context, digest, findEmbedder, type MemoryHit, parse, toAmounts } from "@purser/core";
import { EntryIndex, embeddable, textOfEntry, type Unembedded } from "@purser/memory";
import { z } from "zod";
import { holdForTexts } from "../model/embed-call.js";
import { embedBatch, embedOne, inBatches, taggedVector, textsPerCall, untagging } from "../steps/embed.js";
import { indexOf } from "./indexes.js";
import type { Shelf } from "./shelf.js";
import { spared } from "./steps.js";

const MAX_QUERY_LENGTH = 64 * 1024;
/** One search embeds at most so many entries that lack a vector, in so many requests, for this share of the budget that is left. */
const BACKLOG = { entries: 1_000, requests: 32, share: 0.1 };

const MOST_READ = 200;

const textSchema = z.string().max(MAX_QUERY_LENGTH);
const searchOptions = z.strictObject({ limit: z.int().positive().max(100).default(10) });

const indexFor = ({ scope, memory, space }: Shelf): Promise<EntryIndex> =>
  indexOf(space, { make: () => new EntryIndex(), ...untagging(scope, memory.embedder) });

/** The vectors go straight to the memory, and not through the journal. */
export async function embedEntries({ scope, space }: Shelf, embedder: string, entries: Unembedded[]): Promise<void> {
  let standing: Unembedded[] = [];
  await embedBatch(scope, embedder, undefined, {
    isOptional: true,
    sizes: entries.map(({ bytes }) => bytes),
    async texts() {
      const stored = await space.read(entries.map(({ id }) => id));
      const current = stored.filter((entry, index) => entry?.version === entries[index]?.version);
      standing = entries.filter(({ version }, index) => stored[index]?.version === version);
      return current.flatMap((entry) => (entry ? embeddable(textOfEntry(entry)) : []));
    },
    keep: (vectors, entry) =>
      space.attach(
        standing.map(({ id, version }, index) => ({ id, version, vector: taggedVector(vectors[index] ?? [], entry) })),
      ),
  });
}

/** Embeds what the client wrote, or what was written under another model. The journal has how many batches it took. */
async function catchUp(ctx: Context, shelf: Shelf, embedder: string): Promise<void> {
  const { tokens, usd } = await ctx.budget();
  const batches = await shelf.step("backlog", undefined, async () => {
    const entry = findEmbedder(shelf.scope.fleet, embedder, `The memory "${shelf.memory.name}"`);
    const left = toAmounts({ tokens: tokens.remaining ?? undefined, usd: usd.remaining ?? undefined }, "The budget");
    const sizes: number[] = [];
    const affordable = (await indexFor(shelf)).unembedded(BACKLOG.entries).filter(({ bytes }) => {
      sizes.push(bytes);
      const hold = holdForTexts(entry, sizes);
      return (["tokens", "usd"] as const).every(
        (name) => (hold[name] ?? 0) <= BACKLOG.share * (left[name] ?? Infinity),
      );
    });
    return inBatches(affordable, ({ bytes }) => bytes, await textsPerCall(entry)).slice(0, BACKLOG.requests);
  });
  for (const batch of batches) await embedEntries(shelf, embedder, batch);
}

async function find(shelf: Shelf, text: string, tagged: string | undefined, limit: number): Promise<MemoryHit[]> {
  const index = await indexFor(shelf);
  const vector = untagging(shelf.scope, shelf.memory.embedder).untag(tagged);
  for (let count = limit; ; count = Math.min(2 * count, MOST_READ)) {
    const found = index.search(text, vector, count, digest(text));
    const stored = await shelf.space.readAny(found.map(({ id }) => id));
    const hits: MemoryHit[] = [];
    for (const [place, { id, version, score }] of found.entries()) {
      const entry = stored[place];
      // It has expired, or no longer fits the schema. The feed brings it back if it is written again.
      const typed = entry && (await shelf.typed(entry).catch(() => undefined));
      if (typed) hits.push({ ...typed, score });
      else index.forget(id, version);
    }
    if (hits.length >= limit || found.length < count) return hits.slice(0, limit);
  }
}

type Begun = { hits: MemoryHit[] } | { embedder: string; isBehind: boolean };

export async function search(ctx: Context, shelf: Shelf, given: string, options: unknown = {}): Promise<MemoryHit[]> {
  const text = parse(textSchema, given, "invalid_input", "The text to search for");
  const { limit } = parse(searchOptions, options, "invalid_option", "An option of memory.search");
  const begun = await shelf.step("search", [text], async (): Promise<Begun> => {
    const { embedder } = shelf.memory;
    const index = await indexFor(shelf);
    if (embedder === undefined || text.trim() === "" || index.size === 0)
      return { hits: await find(shelf, text, undefined, limit) };
    return { embedder, isBehind: index.isBehind && !shelf.space.isDry };
  });
  if ("hits" in begun) return begun.hits.map((hit) => shelf.show(hit));

  const { kept } = await embedOne(shelf.scope, begun.embedder, embeddable(text));
  if (begun.isBehind) await catchUp(ctx, shelf, begun.embedder).catch(spared);
  return (await shelf.step("find", [text], () => find(shelf, text, kept, limit))).map((hit) => shelf.show(hit));
}
