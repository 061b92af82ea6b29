import { PurserError } from "@purser/core";
import type { Store } from "@purser/store/store";
import type { Advise } from "../advice.js";
import { count } from "../view/format.js";

/** What is wrong with a fleet's object storage, and the erasures that nobody is finishing. */
export async function examineStorage(store: Store, advise: Advise): Promise<Record<"problems" | "warnings", string[]>> {
  const [problems, warnings] = [new Set<string>(), new Set<string>()];
  const late = { moves: 0, deletions: 0 };
  await store.each(async (shard) => {
    const state = await shard.call("readStorage", {});
    for (const tenant of await shard.call("listErasures", {}))
      problems.add(`A tenant is half erased, and can start no run. To finish: ${advise("erase", tenant, "--yes")}`);
    if (!state.id) {
      if (store.storage.location) warnings.add("PURSER_STORAGE is set here, but no supervisor has had it yet.");
      return;
    }
    late.moves += state.late.moves;
    late.deletions += state.late.deletions;
    if (state.kept === 0 && !store.storage.location) return;
    await store.storage.verify(state.id).catch((error) => {
      if (!(error instanceof PurserError)) throw error;
      problems.add(`${error.message} Runs that have moved were not audited.`);
    });
  });
  const remedy = "Check that a supervisor is running with PURSER_STORAGE, and read its log.";
  if (late.moves > 0) warnings.add(`Storage is behind by ${count(late.moves, "move")}. ${remedy}`);
  if (late.deletions > 0) warnings.add(`Storage is behind by ${count(late.deletions, "deletion")}. ${remedy}`);
  return { problems: [...problems], warnings: [...warnings] };
}
