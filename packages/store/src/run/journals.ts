import { type JournalEntry, readInstance } from "../agent/turns.js";
import { InstanceSeal } from "../sealing/instance.js";
import { RunSeal } from "../sealing/run-seal.js";
import type { Store } from "../store.js";
import { callOnRun, onRun, readList } from "./runs.js";

/** `index` is the instance's place in the run's list of agents. */
export async function* readJournal(store: Store, runId: string, index: number): AsyncGenerator<JournalEntry> {
  const ref = `${runId}.${index}`;
  const stored = RunSeal.of(store.keys, runId) && (await onRun(store, runId, (shard) => readInstance(shard, ref)));
  const seal = stored && InstanceSeal.of(store.keys, ref, stored.instance);
  for await (const entry of readList(store, "readJournal", { id: runId, index, from: 0 }))
    yield seal?.entry(entry) ?? entry;
}

/** What a run was started with besides its order. `length` is how much its thread had by then, and `endedAt` by its end. */
export interface Setting {
  tenant?: string;
  seal?: string;
  context?: unknown;
  thread?: { key: string; length: number; endedAt?: number };
  playback?: string;
  timeoutMs?: number;
  whenExhausted?: "ask";
  /** Of its input, until its thread has that. */
  messageId?: string;
}

export function readSetting(store: Store, runId: string): Promise<Setting> {
  return callOnRun(store, "readSetting", { id: runId });
}
