import { PurserError, type RunEvent, Wakeup } from "@purser/core";
import { isKept, type Page, type Reading, readEvents, START, watchRun } from "@purser/store/run/streams";
import type { Store } from "@purser/store/store";
import { ITEM_BYTES } from "./replies.js";
import type { Share } from "./room.js";

/** A stalled reader keeps one page, so the API's are far smaller than a client's. */
const PAGE_BYTES = 64 * 1024;

/** An event that is being sent is also in memory as JSON, as a frame and as bytes. */
const COPIES = 4;

/** In case a notice is lost. */
const POLL_MS = 1_000;

export interface Reader {
  store: Store;
  share: Share;
}

async function readPage(
  { store, share }: Reader,
  id: string,
  after: string,
  reading?: Reading,
): Promise<Page<RunEvent>> {
  const free = await share.take(ITEM_BYTES);
  return readEvents(store, id, after, { pageBytes: PAGE_BYTES, ...reading }).finally(free);
}

function unlessOutage(error: unknown): undefined {
  if (!(error instanceof PurserError) || error.code !== "redis_unreachable") throw error;
}

/** Whether the run has ended, and no event follows the cursor. */
export async function isOver(reader: Reader, id: string, after: string): Promise<boolean> {
  const { items, rest } = await readPage(reader, id, after);
  return items.length === 0 && rest === "ended";
}

/** A run's events as the client's `events` gives them, but read only when there is room, and counted until taken. */
export async function* followEvents(
  reader: Reader,
  id: string,
  { after = START, signal }: { after?: string; signal?: AbortSignal } = {},
): AsyncGenerator<RunEvent> {
  const wakeup = new Wakeup();
  const stopWatching = await watchRun(reader.store, id, wakeup.notify);
  signal?.addEventListener("abort", wakeup.notify);
  try {
    for (let cursor = after, pageBytes = PAGE_BYTES; !signal?.aborted; ) {
      let page = await readPage(reader, id, cursor, { pageBytes, marked: true }).catch(unlessOutage);
      const items = page?.items ?? [];
      const free = reader.share.hold(items.length && COPIES * JSON.stringify(items).length);
      try {
        // Not within `readPage`, which holds far more room than the page needs.
        if (page && !(await isKept(reader.store, id, page).catch(unlessOutage))) [page, items.length] = [undefined, 0];
        // The page is emptied, or it would stay in memory, uncounted, while the next one waits for room.
        while (items.length > 0 && !signal?.aborted) yield items.shift() as RunEvent;
      } finally {
        free();
      }
      if (page?.rest === "ended") return;
      cursor = page?.cursor ?? cursor;
      // While a replica is down, each reader waits with one event, so that they do not fill the room.
      pageBytes = page ? PAGE_BYTES : 1;
      if (page?.rest !== "more") await wakeup.wait(POLL_MS);
    }
  } finally {
    signal?.removeEventListener("abort", wakeup.notify);
    stopWatching();
  }
}
