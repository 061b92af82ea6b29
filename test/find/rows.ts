import { sievesOf, siftBlocks } from "@purser/store/find/columns";
import { queryOf } from "@purser/store/find/query";
import type { Store } from "@purser/store/store";
import type { RunSummary } from "purser/client";

/** Whether the index alone finds the run by all that is true of it. A search among few runs would not read the index. */
export async function hasTrueRow(store: Store, run: RunSummary): Promise<boolean> {
  const { runId: id, role, tenant, thread, state, stopReason, startedAt, budget } = run;
  const cost = { minUsd: budget.usd.spent, maxUsd: budget.usd.spent };
  const query = queryOf({ id, role, tenant, thread, state, stopReason: stopReason ?? undefined, ...cost });
  const [shard, when] = [await store.shardOf(id), { from: startedAt, to: startedAt }];
  const { blocks, statuses } = await shard.call("readIndex", when);
  const numbers = blocks.map(({ block }) => block);
  const rows = await siftBlocks(shard, numbers, sievesOf(query, statuses, shard.keys), { ...when, enough: 1 });
  return rows.some((row) => row.id === id);
}
