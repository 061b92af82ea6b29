import type { Shard } from "../shard.js";

/** Gives this process the fleet's lasting secret, and stores a copy of that under each of its keys which has none. */
export async function shareSecret(home: Shard): Promise<void> {
  if (home.keys.ids.length === 0) return;
  for (let stored = await home.call("shareSecret", {}); ; ) {
    const copies = home.keys.adopt(stored);
    if (Object.keys(copies).length === 0) return;
    stored = await home.call("shareSecret", { copies, had: Object.keys(stored).length });
  }
}
