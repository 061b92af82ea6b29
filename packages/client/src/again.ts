import { DEFAULT_LIMITS, type Dimension, type File, type RunContext, toUserUnit } from "@purser/core";
import { ArtifactStore } from "@purser/store/run/artifacts";
import { Files } from "@purser/store/run/files";
import { readSetting, type Setting } from "@purser/store/run/journals";
import { type RunRecord, readRun } from "@purser/store/run/runs";
import { readOrder } from "@purser/store/run/streams";
import type { Store } from "@purser/store/store";
import { Starter, type StartOptions } from "./starter.js";

/** A run's input, and the options that it has by now, but for its thread. */
export async function givenTo(
  store: Store,
  { runId, tenant, node }: RunRecord,
  { context, timeoutMs, whenExhausted }: Setting,
): Promise<{ input: unknown; options: StartOptions }> {
  const { input, files: stored } = await readOrder(store, runId, 1);
  const artifacts = new ArtifactStore(store, { tenant, limits: () => DEFAULT_LIMITS });
  const files = (await new Files(artifacts).load(stored)) as File[] | undefined;
  const limits = Object.entries(node.limit) as [Dimension, number][];
  const budget = Object.fromEntries(limits.map(([dimension, limit]) => [dimension, toUserUnit(dimension, limit)]));
  return { input, options: { budget, timeoutMs, whenExhausted, tenant, context: context as RunContext, files } };
}

/** Starts a run that owes nothing to this one but what it was given. It is on no thread. */
export async function startAgain(
  store: Store,
  id: string,
  { idempotencyKey }: Pick<StartOptions, "idempotencyKey">,
): Promise<string> {
  const run = await readRun(store, id);
  const { input, options } = await givenTo(store, run, await readSetting(store, id));
  return new Starter(store).start(run.role, input, { ...options, idempotencyKey });
}
