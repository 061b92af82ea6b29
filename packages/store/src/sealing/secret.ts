import type { Shard } from "../shard.js";

/**
 * Gives this process the fleet's lasting secret, and stores a copy of that under each of its keys which has none.
 * A reader stores no first copy, or one with a stray key would shut out the keys that the fleet is later given.
 */
export async function shareSecret(home: Shard, as: "reader" | "writer"): Promise<void> {
  if (home.keys.ids.length === 0) return;
  for (let stored = await home.call("shareSecret", {}); ; ) {
    const [copies, had] = [home.keys.adopt(stored), Object.keys(stored).length];
    if (Object.keys(copies).length === 0 || (had === 0 && as === "reader")) return;
    stored = await home.call("shareSecret", { copies, had });
  }
}
