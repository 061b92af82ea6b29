// Copies what Redis answers about a run or an artifact into a pack, a page at a time. It never looks into content.
import type { Args, Reply, TransitionName } from "../protocol.js";
import type { PackWriter } from "./pack.js";
import { type KeptApproval, positionOf } from "./reads.js";

/** Small enough that a reader who wants one event does not parse megabytes. */
const STREAM_PAGE_BYTES = 256 * 1024;
const MOST_RECEIPTS = 200;

/** Gives a reply as Redis made it, and throws if there is none. */
export type Ask = <Name extends TransitionName>(name: Name, args: Args<Name>) => Promise<NonNullable<Reply<Name>>>;

/** Its last page is empty. */
async function copyList(pack: PackWriter, list: string, read: (from: number) => Promise<unknown[]>): Promise<void> {
  for (let from = 0; ; ) {
    const items = await read(from);
    await pack.add(list, from, items);
    if (items.length === 0) return;
    from += items.length;
  }
}

async function copyStream(ask: Ask, pack: PackWriter, id: string, stream: "envelopes" | "events"): Promise<void> {
  for (let after = "0-0"; ; ) {
    const page = await ask("readStream", { id, stream, after, pageBytes: STREAM_PAGE_BYTES });
    await pack.add(stream, positionOf(after), page);
    // readPayload is for orders, which are the envelopes of this kind.
    const seqs = page.entries.filter(({ kind }) => kind === "handoff").map(({ entryId = "" }) => positionOf(entryId));
    const payloads = await Promise.all(seqs.map((seq) => ask("readPayload", { id, seq })));
    for (const [at, seq] of seqs.entries()) await pack.add("payloads", seq, payloads[at]);
    if (page.drained) return;
    after = page.entries.at(-1)?.entryId as string;
  }
}

/** A document's text is made from all of its versions, and no value that was appended replaces another. */
async function copyBoard(ask: Ask, pack: PackWriter, id: string): Promise<void> {
  await copyList(pack, "board", async (from) => {
    const views = await ask("readBoard", { id, from });
    for (const { key } of views.filter(({ kind }) => kind === "document" || kind === "hypothesis"))
      await copyList(pack, `versions ${key}`, (after) => ask("readVersions", { id, key, from: after }));
    return views;
  });
}

async function copyAgents(ask: Ask, pack: PackWriter, id: string, count: number): Promise<void> {
  for (let from = 0; from < count; ) {
    const page = await ask("readRun", { id, from });
    await pack.add("agents", from, page);
    from += ("agents" in page && page.agents?.length) || count;
  }
  for (let index = 0; index < count; index++) {
    await copyList(pack, `journal ${index}`, (from) => ask("readJournal", { id, index, from }));
    await pack.add("instances", index, await ask("readInstance", { ref: `${id}.${index}` }));
  }
}

async function copyCalls(ask: Ask, pack: PackWriter, id: string): Promise<void> {
  const [heads, askers] = [new Set<string>(), new Set<number>()];
  await copyList(pack, "calls", async (from) => {
    const lines = await ask("readCalls", { id, from });
    for (const { head, index = 0 } of lines) {
      if (head === undefined) continue;
      heads.add(head);
      askers.add(index);
    }
    return lines;
  });
  for (const head of heads) await pack.add(`head ${head}`, 0, await ask("readHead", { id, head }));
  for (const index of askers)
    await copyList(pack, `requests ${index}`, (from) => ask("readRequests", { id, index, from }));
}

/** Gives the fields of the run's hash that must stay in Redis; `undefined` if all must. */
async function copyApprovals(ask: Ask, pack: PackWriter, id: string): Promise<string[] | undefined> {
  let keeps: string[] | undefined = [];
  let cursor = "0";
  do {
    const found = await ask("scanRun", { id, cursor });
    for (const { id: approval, nonce } of found.approvals) {
      const kept: KeptApproval = { reply: await ask("readApproval", { id: approval }), nonce };
      await pack.add(`approval ${approval}`, 0, kept);
    }
    keeps?.push(...found.receipts);
    if (found.hasEstimates || (keeps?.length ?? 0) > MOST_RECEIPTS) keeps = undefined;
    cursor = found.cursor;
  } while (cursor !== "0");
  return keeps;
}

/** Gives `keeps`, for finishMove. What most readers want comes last, so that it is in the pack's head. */
export async function copyRun(ask: Ask, pack: PackWriter, id: string): Promise<string[] | undefined> {
  const answered = await ask("readRun", { id, withAnswer: true });
  for (const stream of ["envelopes", "events"] as const) await copyStream(ask, pack, id, stream);
  await copyList(pack, "ledger", (from) => ask("readLedger", { id, from }));
  await copyCalls(ask, pack, id);
  await copyBoard(ask, pack, id);
  await copyList(pack, "conflicts", (from) => ask("readConflicts", { id, from }));
  await copyAgents(ask, pack, id, "run" in answered ? answered.run.agents : 0);
  const keeps = await copyApprovals(ask, pack, id);
  await pack.add("setting", 0, await ask("readSetting", { id }));
  await pack.add("answer", 0, answered);
  return keeps;
}

export async function copyChunks(ask: Ask, pack: PackWriter, key: string): Promise<undefined> {
  for (let number = 0; ; number++) {
    const page = await ask("readArtifact", { key, number });
    await pack.add("chunks", number, page);
    if (page.chunk === undefined) return;
  }
}
