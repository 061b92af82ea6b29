import { type RunEvent, Wakeup } from "@purser/core";
import { readEvents, readKept, START, watchRun } from "@purser/store/run/streams";
import type { Store } from "@purser/store/store";
import { codeOf } from "./chat.js";

/** In case a notice is lost. */
const POLL_MS = 1_000;

/** Redis or one of its replicas is away, so there may be events that cannot be given yet. */
export const PAUSED = "paused";

/** Yields each of a run's events, and `undefined` whenever it has caught up. */
export async function* follow(
  store: Store,
  runId: string,
  signal: AbortSignal,
): AsyncGenerator<RunEvent | typeof PAUSED | undefined> {
  const wakeup = new Wakeup();
  const stopWatching = await watchRun(store, runId, wakeup.notify);
  signal.addEventListener("abort", wakeup.notify);
  try {
    for (let cursor = START; !signal.aborted; ) {
      const page = await readKept(readEvents, store, runId, cursor).catch((error) => {
        if (codeOf(error) !== "redis_unreachable") throw error;
      });
      yield* page?.items ?? [PAUSED];
      if (page?.rest === "ended") return;
      cursor = page?.cursor ?? cursor;
      if (page?.rest === "live") yield undefined;
      if (page?.rest !== "more") await wakeup.wait(POLL_MS);
    }
  } finally {
    stopWatching();
  }
}
