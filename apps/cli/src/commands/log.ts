import { allEnvelopes } from "@purser/store/run/streams";
import type { FleetFlags } from "../flags.js";
import { openKnownFleet } from "../redis.js";
import { print } from "../terminal.js";

export async function log(id: string, options: FleetFlags): Promise<void> {
  for await (const envelope of allEnvelopes(await openKnownFleet(options), id)) {
    if (!(await print([JSON.stringify(envelope)]))) return;
  }
}
