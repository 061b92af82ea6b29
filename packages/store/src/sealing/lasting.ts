// Content that outlives runs: threads, memories, artifacts and schedules. Each piece is sealed or plain by itself.
import type { CheckedSchedule } from "@purser/core";
import type { JsonText } from "../agent/steps.js";
import type { GivenSchedule, StoredSchedule } from "../fleet/schedules.js";
import type { SaidEntry, ThreadEntry } from "../run/threads.js";
import { defined } from "./envelopes.js";
import { demand } from "./errors.js";
import { isSealedId, type Keyring, type Place } from "./keyring.js";
import { type Box, boxed, RunSeal } from "./run-seal.js";

export function sealLasting<Json extends JsonText | undefined>(
  keys: Keyring,
  scope: string,
  place: Place,
  json: Json,
): Json {
  return (keys.seals && json !== undefined ? boxed(keys.seal(scope, place, json)) : json) as Json;
}

/** No plain value of these kinds has a field `$`. */
export function openLasting<Value>(keys: Keyring, scope: string, expected: Place, stored: Value): Value {
  const { $ } = Object(stored) as Box;
  if (stored === undefined || ($ === undefined && keys.acceptsPlain)) return stored;
  return keys.open<Value>(scope, $, expected).value;
}

export function openThread(keys: Keyring, thread: string, entries: ThreadEntry[]): ThreadEntry[] {
  const seen = new Set<string>();
  return entries.map((stored) => {
    if ("cut" in stored) return { cut: Number(stored.cut) };
    const { runId, id, $ } = stored as SaidEntry & Box;
    if ($ === undefined && !isSealedId(runId ?? "")) return openLasting(keys, thread, ["thread"], stored);
    const head = defined({ runId, id: id && keys.openName(id) });
    if ($ === undefined) {
      // A script has kept the text of a reply that was cut short: see text.lua.
      const content = new RunSeal(keys, runId ?? "").openText(
        Object(stored).content,
        [undefined, undefined, thread],
        0,
      );
      return { ...head, role: "assistant", content };
    }
    const { value, nonce } = keys.open<SaidEntry>(thread, $, ["thread", runId ?? null]);
    demand(seen.size < seen.add(nonce).size, "A message that came twice");
    return { ...head, ...value };
  });
}

const SCHEDULES = "schedules";

export function sealSchedule<Given extends GivenSchedule>(keys: Keyring, given: Given): Given {
  return { ...given, spec: sealLasting(keys, SCHEDULES, ["schedule", given.id], given.spec) };
}

export function openSchedule(keys: Keyring, stored: StoredSchedule, id = stored.id): StoredSchedule {
  const open = (spec: CheckedSchedule): CheckedSchedule => openLasting(keys, SCHEDULES, ["schedule", id], spec);
  const { spec, pending } = stored;
  const ticks = stored.ticks.map(({ error, ...tick }) =>
    error ? { ...tick, error: { ...error, message: keys.reveal(error.message) } } : tick,
  );
  const name = id.slice(id.indexOf(".") + 1);
  return defined({
    ...stored,
    id,
    name,
    spec: open(spec),
    pending: pending && { ...pending, spec: open(pending.spec) },
    ticks,
  });
}
