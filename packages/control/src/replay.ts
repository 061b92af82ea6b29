import { type Difference, firstDifference } from "@purser/analysis";
import { openClient, type Run, readAgents, readSent, Starter } from "@purser/client";
import {
  type Budget,
  type Playback,
  PurserError,
  parse,
  type Recording,
  type ReplayOptions,
  type RunContext,
  recordingSchema,
  unknownRoleError,
} from "@purser/core";
import { readRegistry } from "@purser/store/fleet/registry";
import type { Store } from "@purser/store/store";
import { z } from "zod";

export interface ReplaySettings extends ReplayOptions {
  /** Default: the original's. */
  budget?: Budget;
}

const settingsSchema = z.strictObject({
  live: z.array(z.string()).optional(),
  from: z.int().positive().optional(),
  allow: z.array(z.string()).optional(),
  budget: z.unknown().optional(),
});

async function check(
  store: Store,
  { envelopes }: Recording,
  { live = [], from, allow = [] }: ReplayOptions,
): Promise<void> {
  const { roles, tools } = (await readRegistry(store))?.registry ?? {};
  const role = live.find((name) => roles && !Object.hasOwn(roles, name));
  if (role !== undefined) throw unknownRoleError("The replay", role, Object.keys(roles ?? {}));
  const tool = allow.find((name) => tools && !tools.includes(name));
  const problem =
    (tool !== undefined && `The fleet has no tool "${tool}". It has: ${tools?.join(", ") || "none"}.`) ||
    ((from ?? 0) > envelopes.length && `The run has no envelope ${from}. Its last is ${envelopes.length}.`) ||
    (allow.length > 0 &&
      live.length === 0 &&
      !from &&
      "A tool is allowed, but nothing is live. Name a live role, or an envelope to go from.");
  if (problem) throw new PurserError("invalid_option", problem);
}

/** Starts a new run that is served from a recording, except where it is live. */
export async function startReplay(
  store: Store,
  recording: Recording,
  settings: ReplaySettings = {},
  { idempotencyKey }: { idempotencyKey?: string } = {},
): Promise<Run> {
  parse(recordingSchema, recording, "invalid_input", "The recording");
  parse(settingsSchema, settings, "invalid_option", "An option of the replay");
  const { runId, role, input, context, tenant, thread, agents, stamps, artifacts } = recording;
  const { budget = recording.budget, ...options } = settings;
  await check(store, recording, options);
  const client = openClient(store);
  for (const [ref, content] of Object.entries(artifacts)) {
    await client.artifacts.put(ref.startsWith("artifact:text:") ? content : Buffer.from(content, "base64"), { tenant });
  }
  const ref = await client.artifacts.put(JSON.stringify({ ...options, thread, agents, stamps } satisfies Playback), {
    tenant,
  });
  const files = recording.files?.map(({ ref: source, ...described }) => ({
    ...described,
    data: artifacts[source] ?? "",
  }));
  const start = { budget, tenant, files, idempotencyKey, context: context as RunContext };
  return client.run(await new Starter(store).start(role, input, start, { of: runId, ref }));
}

/** For a replay that has ended. `undefined` if every agent sent what it had sent before, and made the same calls. */
export async function compareReplay(store: Store, recording: Recording, replay: Run): Promise<Difference | undefined> {
  const envelopes = await readSent(store, replay.id);
  return firstDifference(recording, { envelopes, agents: await readAgents(store, replay.id, envelopes) });
}
