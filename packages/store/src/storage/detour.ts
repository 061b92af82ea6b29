// What a shard does between a reply of Redis and its caller, so that no reader need know where a run or an artifact is.
import { setTimeout as sleep } from "node:timers/promises";
import { PurserError } from "@purser/core";
import type { Args, TransitionName } from "../protocol.js";
import { type Mover, moveDue } from "./moves.js";
import { isRedirect, mayBeStored, readMoved } from "./reads.js";

const RETRY_MS = 500;
/** After a failure, a put leaves its artifact to the supervisor for this long, and so does not wait to fail as well. */
const SHY_MS = 30_000;
/** The same as in transitions/artifacts.lua. */
const LEAST_MOVED_AT_ONCE = 256 * 1024;
const WORTH_WAITING = ["storage_unreachable", "storage_missing", "invalid_option"];

/** Whoever puts a large artifact moves it, and so cannot fill Redis faster than storage takes it. */
async function moveAtOnce(shard: Mover, { key, length = 0 }: Args<"putArtifact">): Promise<void> {
  const { storage } = shard;
  if (length < LEAST_MOVED_AT_ONCE || performance.now() < storage.failedAt + SHY_MS) return;
  try {
    const { id } = await shard.direct("readStorage", {});
    if (id) await moveDue(shard, id, { count: 1, only: `artifacts/${key}` });
  } catch (error) {
    // Redis has it, and it is still due to be moved.
    if (!(error instanceof PurserError)) throw error;
  }
}

/** Sends a transition by `send`, whose arguments are `text`. With `isPatient`, it waits for storage as it would for Redis. */
export async function throughStorage(
  shard: Mover,
  transition: TransitionName,
  text: string,
  send: () => Promise<unknown>,
  isPatient = false,
): Promise<unknown> {
  const isPut = transition === "putArtifact" && shard.storage.location !== "";
  if (!isPut && !mayBeStored(transition)) return send();
  const args = JSON.parse(text);
  // A commit's reply is { value, mark }.
  const isMarked = args.wantsMark === true;
  for (let lacking: string | undefined; ; ) {
    const reply = await send();
    const value = isMarked ? (reply as { value: unknown }).value : reply;
    if (isPut && value) await moveAtOnce(shard, args);
    if (!isRedirect(value)) return reply;
    try {
      const found = await readMoved(shard, value, transition, args);
      shard.storage.noteRecovery();
      return isMarked ? { value: found } : found;
    } catch (error) {
      if (!(error instanceof PurserError)) throw error;
      if (error.code === "storage_damaged" && lacking !== value.inStorage) {
        // It may have been deleted since Redis answered.
        lacking = value.inStorage;
      } else if (isPatient && WORTH_WAITING.includes(error.code)) {
        shard.storage.reportOnce(error);
        await sleep(RETRY_MS);
      } else throw error;
    }
  }
}
