import { CallBook, type CallLine } from "@purser/core";
import { readList, readRun } from "../run/runs.js";
import { type LedgerLine, readLedger } from "../run/streams.js";
import type { Store } from "../store.js";

/** Of each list, in one read. */
const MOST_LINES = 5_000;

export interface CallNews {
  lines: CallLine[];
  bookings: LedgerLine[];
  more: boolean;
  /** If the run has ended, and there is no more. */
  endedAt?: number;
}

async function some<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const read: Item[] = [];
  for await (const item of items) if (read.push(item) === MOST_LINES) break;
  return read;
}

/** What a run's two lists have from these positions on, as `CallBook` needs it: no booking comes before its call's lines. */
export async function readCallNews(
  store: Store,
  id: string,
  from: { lines: number; bookings: number },
): Promise<CallNews> {
  const { endedAt } = await readRun(store, id);
  const bookings = await some(readLedger(store, id, from.bookings));
  const lines = await some(readList(store, "readCalls", { id, from: from.lines }));
  if (lines.length === MOST_LINES) return { lines, bookings: [], more: true };
  return bookings.length === MOST_LINES ? { lines, bookings, more: true } : { lines, bookings, more: false, endedAt };
}

export async function readCallBook(store: Store, runId: string): Promise<CallBook> {
  const book = new CallBook();
  for (let more = true; more; ) {
    const news = await readCallNews(store, runId, book.taken);
    book.take(news);
    more = news.more;
  }
  return book;
}
