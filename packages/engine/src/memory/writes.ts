import { keyOf } from "@purser/arbiter";
import {
  type Claim,
  type Context,
  digest,
  functionSchema,
  IS_PARSED,
  type MemoryEntry,
  type MemorySetOptions,
  type MemorySetResult,
  PurserError,
  parse,
  ttlOf,
} from "@purser/core";
import { type Bid, embeddable, type Ruling, ruleOn, textOfEntry } from "@purser/memory";
import { asLoser, asValue, type Draft, idOfKey, storable } from "@purser/store/memory/entries";
import { z } from "zod";
import { check } from "../handler/check.js";
import { embedEntries } from "./search.js";
import type { Shelf } from "./shelf.js";
import { isDry, spared } from "./steps.js";

const setOptions = z.strictObject({
  expectedVersion: z
    .int({ error: "expected a version: 0 for absent, or that of the entry you read" })
    .nonnegative()
    .optional(),
  confidence: z.number().min(0).max(1).optional(),
});

function draftOf({ scope }: Shelf, key: string, value: unknown, confidence: number | undefined): Draft {
  const { id, role, runId } = scope.instance;
  return { key, value, writer: id, role, runId, confidence };
}

/** What a write's step gives. It names the embedder, so that a deploy may add or remove one under a live run. */
interface Written {
  ruling: Ruling;
  version: number;
  current?: MemoryEntry;
  embedder?: string;
}

/** The write stands even if its vector cannot be had. A later search then gets it. */
async function afterWrite(
  shelf: Shelf,
  key: string,
  value: unknown,
  { version, embedder }: Omit<Written, "ruling">,
): Promise<void> {
  shelf.show({ key, version });
  if (embedder === undefined) return;
  const bytes = Buffer.byteLength(embeddable(textOfEntry({ key, value })));
  await embedEntries(shelf, embedder, [{ id: idOfKey(key), version, bytes }]).catch(spared);
}

function write(
  shelf: Shelf,
  draft: Draft,
  fingerprint: unknown,
  rule: (current?: MemoryEntry) => Ruling,
): Promise<Written> {
  const { memory, space, scope } = shelf;
  return shelf.step("set", fingerprint, async (operation, signal) => {
    let ruling: Ruling = "wins";
    const { done, found } = await space.change(
      idOfKey(draft.key),
      operation,
      async (slot, now) => {
        ruling = rule(slot.record);
        if (ruling === "wins") return asValue(draft, slot, now, ttlOf(memory, scope.fleet));
        // It renews the entry, which keeps its author and so its rank.
        if (ruling === "agrees" && slot.record?.expiresAt)
          return asValue(slot.record, slot, now, ttlOf(memory, scope.fleet));
        return ruling === "loses" ? asLoser(draft, slot, now) : undefined;
      },
      signal,
    );
    if (done?.as === "value") return { ruling: "wins", version: done.record?.version ?? 0, embedder: memory.embedder };
    const current = found && (await shelf.typed(found).catch(() => found));
    return { ruling: done ? "loses" : ruling, version: found?.version ?? 0, current };
  });
}

/** The value that the arbiter, or the person whom it asks, decides on; if there is a decision. */
async function arbitrated(
  ctx: Context,
  shelf: Shelf,
  draft: Draft,
  current: MemoryEntry,
): Promise<{ value: unknown } | undefined> {
  const { fleet } = shelf.scope;
  const model = fleet.models[fleet.agents.find(({ role }) => role === current.role)?.model ?? ""]?.model.modelId;
  const earlier: Claim = {
    // An id of this run's would be taken for that instance.
    agent: `${current.writer} (version ${current.version})`,
    role: current.role,
    model,
    conclusion: current.value,
    confidence: current.confidence,
  };
  const { outcome, leader } = await ctx.arbitrate(
    [earlier, { conclusion: draft.value, confidence: draft.confidence }],
    {
      question: `Which value should the key "${draft.key}" of the memory "${shelf.memory.name}" have?`,
    },
  );
  return outcome === "decided" ? { value: leader } : undefined;
}

export async function set(
  ctx: Context,
  shelf: Shelf,
  key: string,
  given: unknown,
  options: MemorySetOptions = {},
): Promise<MemorySetResult> {
  const { memory, scope } = shelf;
  idOfKey(key);
  const { expectedVersion, confidence } = parse(setOptions, options, "invalid_option", "An option of memory.set");
  if (memory.onConflict === "confidence" && confidence === undefined) {
    const message = `The memory "${memory.name}" settles conflicts by confidence. Give this write a \`confidence\` from 0 to 1.`;
    throw new PurserError("invalid_option", message);
  }
  const subject = shelf.subjectOf(key);
  async function checkedValue(raw: unknown, isParsed = false): Promise<unknown> {
    const checked = await check(scope, [isParsed ? undefined : memory.schema], raw, "invalid_value", subject);
    return storable(checked, subject, scope.fleet.limits);
  }
  const draft = draftOf(shelf, key, await checkedValue(given, IS_PARSED in options), confidence);
  const bid: Bid = { ...draft, expectedVersion, seenVersion: shelf.seen.get(key) };
  let written = await write(shelf, draft, [key, given, expectedVersion], (current) =>
    ruleOn(memory.onConflict, bid, current),
  );

  while (written.ruling === "disputed") {
    const { version, current } = written as Required<Written>;
    const decided = await arbitrated(ctx, shelf, draft, current);
    const isFor = ({ value }: { value: unknown }): boolean => keyOf(decided?.value) === keyOf(value);
    const unlessChanged = (now?: MemoryEntry): Ruling => (!now || now.version === version ? "wins" : "disputed");
    if (decided && !isFor(draft) && !isFor(current)) {
      // A person has given a third value.
      const theirs = { ...draft, value: await checkedValue(decided.value), confidence: undefined };
      await write(shelf, theirs, [key, version], unlessChanged);
    }
    written = await write(shelf, draft, [key, version], decided && isFor(draft) ? unlessChanged : () => "loses");
  }

  const { ruling, version, current } = written;
  if (ruling === "loses") return { ok: false, version, current: shelf.show(current) };
  await afterWrite(shelf, key, draft.value, written);
  return { ok: true, version };
}

interface Updated extends Omit<Written, "ruling"> {
  value: unknown;
  /** What its function was given, and a hash of what that gave. */
  mapped?: { runId: string; before?: unknown; made: string };
}

function updateOnce(shelf: Shelf, key: string, fn: (value: unknown) => unknown, isAgain = false): Promise<Updated> {
  const { memory, space, scope } = shelf;
  const [id, subject] = [idOfKey(key), shelf.subjectOf(key)];
  return shelf.step("update", isAgain ? [key, "again"] : [key], async (operation, signal) => {
    let mapped: Updated["mapped"];
    const { done } = await space.change(
      id,
      operation,
      async (slot, now) => {
        const before = slot.record && (await shelf.typed(slot.record));
        const made = fn(structuredClone(before?.value));
        mapped = { runId: scope.instance.runId, before: before?.value, made: digest([made]) };
        const after = storable(await shelf.parsed(made, subject), subject, scope.fleet.limits);
        return asValue(draftOf(shelf, key, after, before?.confidence), slot, now, ttlOf(memory, scope.fleet));
      },
      signal,
    );
    if (done?.record)
      return { value: done.record.value, version: done.record.version, embedder: memory.embedder, mapped };
    const message = `The key "${key}" of the memory "${memory.name}" was updated, and deleted before this agent heard the result. Do not repeat the update.`;
    throw new PurserError("memory_deleted", message);
  });
}

/** The read and the write are one step, so a busy key costs no entries of the journal and holds no lock that a crash could leave. */
export async function update(
  ctx: Context,
  shelf: Shelf,
  key: string,
  fn: (value: unknown) => unknown,
): Promise<{ value: unknown; version: number }> {
  const { scope, memory } = shelf;
  parse(functionSchema, fn, "invalid_option", "The second argument of memory.update");
  let updated = await updateOnce(shelf, key, fn);
  // A run that goes on from another is given that one's update of this key, which may have been a different one.
  const { runId = scope.instance.runId, before, made } = updated.mapped ?? {};
  if (runId !== scope.instance.runId && !isDry(scope) && digest([fn(before)]) !== made) {
    const summary = `An earlier run updated the key "${key}" of the memory "${memory.name}", and this run would update it differently. Make this update as well?`;
    if ((await ctx.approval({ summary })).approved) updated = await updateOnce(shelf, key, fn, true);
  }
  await afterWrite(shelf, key, updated.value, updated);
  return { value: updated.value, version: updated.version };
}
