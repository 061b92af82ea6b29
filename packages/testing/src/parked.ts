import { readTotals } from "@purser/store/fleet/stats";
import { listRuns, readWholeRun } from "@purser/store/run/runs";
import type { Store } from "@purser/store/store";

const EVERY_MS = 1_000;

/** A parked run does not end, so a test that awaits it would hang without a word. Gives a function that stops this. */
export function warnOfParked(store: Store): () => void {
  const told = new Set<string>();
  async function look(): Promise<void> {
    if ((await readTotals(store)).parked === 0) return;
    for await (const { runId, state } of listRuns(store)) {
      if (state !== "parked" || told.has(runId)) continue;
      told.add(runId);
      const agent = (await readWholeRun(store, runId)).agents.find(({ state }) => state === "parked");
      if (agent) process.emitWarning(`Run ${runId} cannot go on: "${agent.id}" is parked. ${agent.note}`, "Purser");
    }
  }
  // A look fails if the fleet is closed meanwhile.
  const timer = setInterval(() => look().catch(() => {}), EVERY_MS).unref();
  return () => clearInterval(timer);
}
