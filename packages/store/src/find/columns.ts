// Reads the blocks of the index of runs, which lua/run/index.lua writes.
import { hash } from "node:crypto";
import type { ListPlace } from "../run/runs.js";
import type { Keyring } from "../sealing/keyring.js";
import type { Shard } from "../shard.js";
import { hasStatus, type Query } from "./query.js";

export interface IndexHead {
  /** Each one's number, and when its newest run started. */
  blocks: { block: number; to: number }[];
  /** What each code in the column `status` stands for, from 1. */
  statuses: string[];
  isComplete: boolean;
  now: number;
  runs: number;
}

const WIDTHS = { status: 1, usd: 6, at: 6, id: 12, role: 4, tenant: 4, thread: 4 };
type Column = keyof typeof WIDTHS;

const BLOCK_ROWS = 4_096;
const ALL_ROWS = Uint16Array.from({ length: BLOCK_ROWS }, (_, row) => row);
const MOST_NANO_USD = 2 ** 48 - 1;
/** So that no one command keeps Redis for long. */
const BLOCKS_IN_A_READ = 16;
const LIVE_STATES = ["queued", "running", "paused", "parked"];

/** How a name stands in the index. Two names can share one, so it can only rule a run out. */
export function tagOf(name: string): number {
  return hash("sha1", name, "buffer").readUInt32BE();
}

/** Keeps the rows whose status has a 1 in `isWanted`, or whose value is in a range or is `also`. Of an id, that is its first 32 bits. */
type Sieve =
  { column: "status"; isWanted: Uint8Array } | { column: Column; least: number; most: number; also?: number };

function idSieve(prefix: string): Sieve {
  const padded = (digit: string): number => Number.parseInt(prefix.slice(0, 8).padEnd(8, digit), 16);
  return { column: "id", least: padded("0"), most: padded("f") };
}

function statusSieve(query: Query, statuses: string[]): Sieve {
  const isWanted = Uint8Array.from({ length: 256 }, (_, code) => {
    const status = statuses[code - 1] ?? "";
    const isLive = LIVE_STATES.includes(status);
    return Number(code > 0 && hasStatus(query, isLive ? status : "ended", isLive ? undefined : status));
  });
  return { column: "status", isWanted };
}

/** Those that are likely to leave fewest rows come first, since a block with none left is read no further. */
export function sievesOf(query: Query, statuses: string[], keys: Keyring): Sieve[] {
  const sieves = query.id ? [idSieve(query.id)] : [];
  for (const column of ["thread", "tenant", "role"] as const) {
    const name = query[column];
    if (name === undefined) continue;
    // A sealed run's thread is known by its encrypted name.
    const also = column === "thread" && keys.ids.length > 0 ? tagOf(keys.name(name)) : undefined;
    sieves.push({ column, least: tagOf(name), most: tagOf(name), also });
  }
  if (query.cost) sieves.push({ column: "usd", least: Math.min(query.cost[0], MOST_NANO_USD), most: query.cost[1] });
  // The status is the narrowest column. If any will do, it only drops the rows that are empty.
  const status = statusSieve(query, statuses);
  return (query.state ?? query.stopReason) ? [status, ...sieves] : [...sieves, status];
}

/** A column ends at its last value that is not zero, so each is filled out to a whole block. */
async function readColumn(shard: Shard, blocks: number[], column: Column): Promise<Buffer[]> {
  const keys = blocks.map((block) => `${shard.prefix}index:${block}:${column}`);
  const reads: Promise<(Buffer | null)[]>[] = [];
  for (let from = 0; from < keys.length; from += BLOCKS_IN_A_READ) {
    reads.push(shard.redis.mgetBuffer(keys.slice(from, from + BLOCKS_IN_A_READ)));
  }
  const bytes = BLOCK_ROWS * WIDTHS[column];
  const stored = (await shard.read(Promise.all(reads))).flat();
  return stored.map((part) => (part?.length === bytes ? part : Buffer.concat([part ?? Buffer.alloc(0)], bytes)));
}

/** Its loops run once for each run that a fleet keeps, so they call nothing. */
function sift(rows: Uint16Array, stored: Buffer, sieve: Sieve): Uint16Array {
  const kept = new Uint16Array(rows.length);
  let count = 0;
  if ("isWanted" in sieve) {
    const { isWanted } = sieve;
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at] as number;
      if (isWanted[stored[row] as number] === 1) kept[count++] = row;
    }
    return kept.subarray(0, count);
  }
  const { column, least, most, also = -1 } = sieve;
  const [values, width, isWide] = [
    new DataView(stored.buffer, stored.byteOffset, stored.length),
    WIDTHS[column],
    column === "usd",
  ];
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at] as number;
    const high = values.getUint32(row * width);
    const value = isWide ? high * 2 ** 16 + values.getUint16(row * width + 4) : high;
    if ((value >= least && value <= most) || value === also) kept[count++] = row;
  }
  return kept.subarray(0, count);
}

function idAt(ids: Buffer, row: number): string {
  const digits = ids.toString("hex", row * WIDTHS.id, (row + 1) * WIDTHS.id);
  return digits.slice(0, 20 + Number(digits.at(-1)));
}

/**
 * The places of the runs in these blocks that pass every sieve, and started from `from` to `to`. It may leave out one
 * if at least `enough` others of its block started later, and before `to`.
 */
export async function siftBlocks(
  shard: Shard,
  blocks: number[],
  sieves: Sieve[],
  { from, to, enough }: { from: number; to: number; enough: number },
): Promise<ListPlace[]> {
  let left = blocks.map((block) => ({ block, rows: ALL_ROWS as Uint16Array }));
  const read = (column: Column): Promise<Buffer[]> =>
    readColumn(
      shard,
      left.map(({ block }) => block),
      column,
    );
  for (const sieve of sieves) {
    const columns = await read(sieve.column);
    left = left.map(({ block, rows }, at) => ({ block, rows: sift(rows, columns[at] as Buffer, sieve) }));
    left = left.filter(({ rows }) => rows.length > 0);
  }
  const [times, ids] = await Promise.all([read("at"), read("id")]);
  return left.flatMap(({ rows }, block) => {
    const timeOf = (row: number): number => (times[block] as Buffer).readUIntBE(row * WIDTHS.at, WIDTHS.at);
    const inOrder = Float64Array.from(rows, timeOf)
      .filter((at) => at < to)
      .sort();
    const earliest = Math.max(from, inOrder.at(-enough) ?? 0);
    return [...rows]
      .filter((row) => timeOf(row) >= earliest && timeOf(row) <= to)
      .map((row) => ({ at: timeOf(row), id: idAt(ids[block] as Buffer, row) }));
  });
}
