import type { Logger } from "@purser/core/log";
import { Ticker } from "@purser/store/connection/ticker";
import type { Shard } from "@purser/store/shard";
import { bindStorage, emptyTrash, moveDue } from "@purser/store/storage/moves";

const LOOK_MS = 1_000;
/** Each may hold a few pages of 4 MiB. */
const MOVES_AT_ONCE = 8;

/**
 * Moves a shard's ended runs and artifacts to storage, and deletes there what Redis has let go of. Any number may do so at
 * once. Without `mayBind`, it uses only a storage that the fleet has already.
 */
export function startMover(shard: Shard, log: Logger, mayBind: boolean): Ticker {
  const { storage } = shard;
  let isBound = !mayBind;
  let provenAt = 0;

  /** True if there may be more. */
  async function work(): Promise<boolean> {
    if (storage.location && !isBound) await bindStorage(shard);
    isBound = true;
    const state = await shard.call("readStorage", {});
    const { id, due } = state;
    const isNeeded = due.deletions > 0 || (due.moves > 0 && (storage.location !== "" || state.kept > 0));
    if (!isNeeded) return false;
    // Redis may have lost its data, or the fleet may have nothing left in a storage that has gone.
    isBound = !mayBind || (id !== undefined && state.kept > 0);
    if (!id) return false;
    if (storage.failedAt > provenAt) {
      // Or each second of an outage would leave a batch of empty drafts to delete.
      await storage.verify(id);
      await storage.mark(id);
      provenAt = performance.now();
    }
    // Both, whichever fails: a storage that is full needs its deletions.
    const results = await Promise.allSettled([
      due.deletions > 0 && emptyTrash(shard, state),
      due.moves > 0 && moveDue(shard, id, { count: MOVES_AT_ONCE }),
    ]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return true;
  }

  const mover: Ticker = new Ticker(LOOK_MS, log, async () => {
    if (await work()) mover.within(0);
  });
  return mover;
}
