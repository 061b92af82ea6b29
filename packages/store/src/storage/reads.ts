// Answers a read of what has moved, from the replies that copies.ts stored, as Redis would have.
import type { Args, Reply, RunTransition, TransitionName } from "../protocol.js";
import type { WholeRun } from "../run/runs.js";
import type { StoredPage } from "../run/streams.js";
import type { Mover } from "./moves.js";
import { readPage, type Source } from "./pack.js";

/** See redirects.lua. */
export interface Redirect {
  inStorage: string;
  sum: string;
  current?: Pick<WholeRun, "run"> & Partial<WholeRun>;
  hasMore?: true;
}

export const isRedirect = (reply: unknown): reply is Redirect =>
  typeof (reply as Redirect | undefined)?.inStorage === "string";

export const positionOf = (entryId: string): number => Number(entryId.slice(entryId.indexOf("-") + 1));

class Pack {
  constructor(
    private readonly source: Source,
    readonly redirect: Redirect,
  ) {}

  page<Page>(list: string, position?: number): Promise<{ start: number; page: Page } | undefined> {
    return readPage(this.source, list, position);
  }

  /** From a list whose pages each stand alone. */
  async exactly<Page>(list: string, position = 0): Promise<Page | undefined> {
    const found = await this.page<Page>(list, position);
    return found?.start === position ? found.page : undefined;
  }

  async itemsFrom(list: string, from: number, count = Number.POSITIVE_INFINITY): Promise<unknown[] | undefined> {
    const found = await this.page<unknown[]>(list, from);
    return found?.page.slice(from - found.start, from - found.start + count);
  }
}

async function readRun(pack: Pack, { from, withAnswer }: Args<"readRun">): Promise<unknown> {
  const { current } = pack.redirect;
  const answered = withAnswer ? await pack.exactly<WholeRun>("answer") : undefined;
  const found = from === undefined || current?.agents ? undefined : await pack.page<WholeRun>("agents", from);
  const agents = found && { agents: found.page.agents.slice((from as number) - found.start) };
  return { ...answered, ...found?.page, ...current, ...agents, run: { ...answered?.run, ...current?.run } };
}

async function readStream(pack: Pack, { stream, after, pageBytes }: Args<"readStream">): Promise<unknown> {
  const { page } = (await pack.page<StoredPage>(stream, positionOf(after))) as { page: StoredPage };
  let room = pageBytes ?? Number.POSITIVE_INFINITY;
  const entries: StoredPage["entries"] = [];
  for (const entry of page.entries) {
    const { entryId = "", ...fields } = entry;
    if (room <= 0) break;
    if (positionOf(entryId) <= positionOf(after)) continue;
    entries.push(entry);
    for (const value of Object.values(fields)) room -= Buffer.byteLength(value);
  }
  const { drained: _, ended: __, ...unfinished } = page;
  return { ...(room <= 0 || pack.redirect.hasMore ? unfinished : page), entries };
}

/** `nonce` is that of whoever decided it. */
export type KeptApproval = { reply: Reply<"readApproval">; nonce?: string };

type Reads<Names extends TransitionName> = { [Name in Names]: (pack: Pack, args: Args<Name>) => Promise<unknown> };
/** So a new read of a run does not compile until storage can answer it. The watchdog's are only of live runs. */
type RunRead = Exclude<Extract<RunTransition, `read${string}`>, "readWaits" | "readTrail" | "readSchedule">;

const READS: Reads<RunRead> & Partial<Reads<TransitionName>> = {
  readRun,
  readStream,
  readJournal: (pack, { index, from, count }) => pack.itemsFrom(`journal ${index}`, from, count),
  readCalls: (pack, { from }) => pack.itemsFrom("calls", from),
  readRequests: async (pack, { index, from, count }) => (await pack.itemsFrom(`requests ${index}`, from, count)) ?? [],
  readHead: async (pack, { head }) => (await pack.exactly(`head ${head}`)) ?? {},
  readLedger: (pack, { from }) => pack.itemsFrom("ledger", from),
  readBoard: (pack, { from }) => pack.itemsFrom("board", from),
  readVersions: async (pack, { key, from }) => (await pack.itemsFrom(`versions ${key}`, from)) ?? [],
  readConflicts: (pack, { from }) => pack.itemsFrom("conflicts", from),
  readInstance: (pack, { ref }) => pack.exactly("instances", Number(ref.split(".")[1])),
  readPayload: (pack, { seq }) => pack.exactly("payloads", seq),
  readSetting: (pack) => pack.exactly("setting"),
  readApproval: async (pack, { id }) => (await pack.exactly<KeptApproval>(`approval ${id}`))?.reply,
  async decide(pack, { id, nonce }) {
    const kept = await pack.exactly<KeptApproval>(`approval ${id}`);
    return kept && { applied: kept.nonce === nonce, decision: kept.reply?.decision };
  },
  // Its last page has no chunk, and answers for every number past the end.
  readArtifact: async (pack, { number }) => (await pack.page("chunks", number))?.page,
};

export const mayBeStored = (transition: TransitionName): boolean => transition in READS;

export function readMoved(
  { storage, keys }: Mover,
  redirect: Redirect,
  transition: TransitionName,
  args: unknown,
): Promise<unknown> {
  const read = READS[transition] as (pack: Pack, args: unknown) => Promise<unknown>;
  const source = { storage, folder: redirect.inStorage, sum: redirect.sum, isGuarded: keys.ids.length > 0 };
  return read(new Pack(source, redirect), args);
}
