import { DEFAULT_LIMITS, type Playback, PurserError, parse } from "@purser/core";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { readSetting, type Setting } from "@purser/store/run/journals";
import { type RunRecord, readKeptRun, readRun } from "@purser/store/run/runs";
import { hashOfEntry, readThread, storedIn, threadKey } from "@purser/store/run/threads";
import { shardOfThread } from "@purser/store/shards/placement";
import type { Store } from "@purser/store/store";
import { z } from "zod";
import { givenTo } from "../again.js";
import type { StartOptions } from "../starter.js";
import { startSuccessor } from "./start.js";

/** Each defaults to what the earlier run had. The budget is a new one, and owes nothing for what that run spent. */
export type ContinueOptions = Pick<StartOptions, "budget" | "timeoutMs" | "whenExhausted">;

const optionsSchema = z.strictObject({
  budget: z.unknown().optional(),
  timeoutMs: z.unknown().optional(),
  whenExhausted: z.unknown().optional(),
});

function refusalOf({ runId, state, stopReason, replayOf, isDamaged }: RunRecord): PurserError | undefined {
  if (state !== "ended")
    return new PurserError("run_live", `The run ${runId} has not ended. Extend it, or cancel it first.`);
  const problem =
    (stopReason === "done" && "is done, and has nothing left to do. Start a new one") ||
    (replayOf && "is a replay. Replay the original again") ||
    (isDamaged && "is damaged, so what it did is not known. Check that, and start a new one");
  return problem ? new PurserError("not_continuable", `The run ${runId} ${problem}.`) : undefined;
}

/**
 * A successor sees the thread as the first run did. If no other run has spoken since, it adds only what is new; otherwise
 * it tells its part again at the end. If the thread has been deleted, it is on none.
 */
async function threadOf(
  store: Store,
  run: RunRecord,
  { thread: place }: Setting,
  before: Playback | undefined,
): Promise<{ name?: string; thread?: Playback["thread"]; said?: string[] }> {
  const shard = await store.shardOf(run.runId);
  const key = run.thread && threadKey(run.thread, run.tenant);
  const hasMoved = key && (await shardOfThread(store, key)) !== shard;
  if (hasMoved && run.version === undefined && !before) {
    const message = `The run ${run.runId} never began, and its thread now belongs on another shard. Start it again.`;
    throw new PurserError("not_continuable", message);
  }
  if (!key || hasMoved) return { thread: before?.thread };
  const { entries } = await readThread(shard, key);
  // One that never had its turn has seen nothing, and so its successor sees all that there is by now.
  const { length = entries.length, endedAt = entries.length } = place ?? {};
  if (entries.length < endedAt) return { thread: before?.thread };
  const said = [...(before?.succession?.said ?? []), ...storedIn(entries.slice(length, endedAt)).map(hashOfEntry)];
  return {
    name: run.thread,
    thread: before?.thread ?? storedIn(entries.slice(0, length)),
    said: entries.length === endedAt ? said : [],
  };
}

async function standing(store: Store, id: string, successor: string): Promise<string> {
  await readRun(store, successor).catch((error: PurserError) => {
    if (error.code !== "unknown_run") throw error;
    const message = `The run ${id} was continued by ${successor}, which has been deleted, so what that did is not known. Start a new run.`;
    throw new PurserError("not_continuable", message);
  });
  return successor;
}

/** Gives the id of the one run that goes on from this one. */
export async function continueRun(store: Store, id: string, given: ContinueOptions): Promise<string> {
  parse(optionsSchema, given, "invalid_option", "An option of continue");
  const found = await readRun(store, id);
  // Whoever started its successor may have been told that Redis could still lose that.
  const run = found.successor ? await readKeptRun(store, id) : found;
  if (run.successor) return standing(store, id, run.successor);
  const refusal = refusalOf(run);
  if (refusal) throw refusal;

  const { role, tenant } = run;
  const artifacts = new ArtifactStore(store, { tenant, limits: () => DEFAULT_LIMITS });
  const setting = await readSetting(store, id);
  const before: Playback | undefined = setting.playback && JSON.parse(await artifacts.get(setting.playback));
  const { name, ...history } = await threadOf(store, run, setting, before);
  const { input, options: had } = await givenTo(store, run, setting);
  const { budget, timeoutMs = had.timeoutMs, whenExhausted = had.whenExhausted } = given;
  const options = {
    ...had,
    budget: Object.values(budget ?? {}).some((amount) => amount !== undefined) ? budget : had.budget,
    timeoutMs,
    whenExhausted,
    thread: name,
  };
  return startSuccessor(store, [id], { role, input, options, ...history, needsLast: true });
}
