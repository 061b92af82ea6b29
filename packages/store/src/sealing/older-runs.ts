import type { Shard } from "../shard.js";

/**
 * How many kept runs may need `plain` or an older key. A run that began under the new key may have had a turn on a worker that
 * still wrote with an old one, so all count that began before `purser seal` was first run with these keys.
 */
export async function countOlderRuns(shard: Shard): Promise<number> {
  const { keys } = shard;
  const since = keys.ids.length > 1 ? await shard.commit("noteKeys", { ids: keys.ids.join() }) : 0;
  let count = 0;
  for (let after: { at: number; id: string } | undefined; ; ) {
    const runs = await shard.raw("listRuns", { after, count: 200 });
    const last = runs.at(-1);
    if (!last) return count;
    count += runs.filter(({ seal, startedAt }) => !seal || !keys.isCurrent(seal) || startedAt <= since).length;
    after = { at: last.startedAt, id: last.runId };
  }
}
