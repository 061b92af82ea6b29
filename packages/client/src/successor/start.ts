import { GO_ON, type Playback, type PurserError, type Succession } from "@purser/core";
import { readRegistry } from "@purser/store/fleet/registry";
import { readDurability } from "@purser/store/fleet/stats";
import { ARTIFACT_REFS, ArtifactStore } from "@purser/store/run/artifacts";
import { readSetting } from "@purser/store/run/journals";
import { readRun } from "@purser/store/run/runs";
import type { Store } from "@purser/store/store";
import { Starter, type StartOptions } from "../starter.js";
import { mergePasts, type Past, readPast } from "./past.js";
import { Plan } from "./plan.js";

type Known = Past & Succession;

function wasAgreed({ agents: [first] }: Past): boolean {
  return first?.steps.some(({ label, outcome }) => label === GO_ON && Object(outcome?.value).approved) ?? false;
}

/** What one run did, with all that it was itself going on from. Nothing, if Redis cannot say. */
async function readKnown(store: Store, artifacts: ArtifactStore, runId: string): Promise<Known | undefined> {
  try {
    const past = await readPast(store, runId);
    const { playback } = await readSetting(store, runId);
    const [{ startedAt, endedAt = 0 }, { rewoundAt = 0 }] = await Promise.all([
      readRun(store, runId),
      store.shardOf(runId).then(readDurability),
    ]);
    const lostWrites = startedAt < rewoundAt && rewoundAt <= endedAt;
    if (!past || !playback) return past && { ...past, covers: [runId], isBlind: lostWrites };
    const { succession, ...before } = JSON.parse(await artifacts.get(playback)) as Playback & {
      succession: Succession;
    };
    const question = wasAgreed(past) ? undefined : succession.question;
    const isBlind = succession.isBlind || lostWrites;
    return { ...succession, ...mergePasts(before, past), question, isBlind, covers: [...succession.covers, runId] };
  } catch (error) {
    if (["unknown_run", "unknown_artifact", "redis_error"].includes((error as PurserError).code)) return undefined;
    throw error;
  }
}

interface Sequel extends Pick<Succession, "said"> {
  role: string;
  input: unknown;
  options: StartOptions;
  /** What the first run's thread had before it. */
  thread?: Playback["thread"];
  /** It is not to start unless the last run is there to say that it has no other successor. */
  needsLast?: true;
}

/**
 * Starts a run that goes on from `earlier` ones, oldest first, which had the same task and ended badly. It reuses their
 * finished calls and keeps their idempotency keys. `null` stands for a run that may have been started, with no known id.
 * If the last has a successor already, it gives that one.
 */
export async function startSuccessor(
  store: Store,
  earlier: readonly (string | null)[],
  { role, input, options, thread = [], said, needsLast }: Sequel,
): Promise<string> {
  const limits = (): { artifactBytes: number } => ({ artifactBytes: Number.POSITIVE_INFINITY });
  const artifacts = new ArtifactStore(store, { tenant: options.tenant, limits });
  const ids = earlier.filter((id) => id !== null);
  let all: Known = { agents: [], stamps: {}, covers: [], isBlind: ids.length < earlier.length };
  for (const id of ids.toReversed()) {
    if (all.covers.includes(id)) continue;
    const known = (await readKnown(store, artifacts, id)) ?? { agents: [], stamps: {}, covers: [id], isBlind: true };
    all = {
      ...mergePasts(known, all),
      firstRunId: known.firstRunId ?? id,
      covers: [...known.covers, ...all.covers],
      isBlind: all.isBlind || known.isBlind,
      question: all.question ?? known.question,
    };
  }
  const { agents, stamps, covers, isBlind } = all;
  const { question = all.question } = new Plan(agents, (await readRegistry(store))?.registry.reads ?? []);
  const succession = { firstRunId: all.firstRunId ?? ids[0], covers, isBlind, question, said };
  const json = JSON.stringify({ thread, agents, stamps, succession } satisfies Playback);
  const ref = await artifacts.put(json);
  const of = ids.at(-1) ?? "";
  const last = await readRun(store, of).catch((error: PurserError) => {
    if (needsLast || error.code !== "unknown_run") throw error;
  });
  const source = {
    of,
    succeeds: last?.endedAt ? of : undefined,
    ref,
    goesOn: true,
    family: covers,
    refs: json.match(ARTIFACT_REFS) ?? [],
  } as const;
  return new Starter(store).start(role, input, options, source);
}
