import { readRegistry } from "@purser/store/fleet/registry";
import { readDepths } from "@purser/store/fleet/stats";
import type { Store } from "@purser/store/store";

const POLL_MS = 1_000;
/** Any turn is due for a moment. */
const IDLE_POLLS = 3;

/** Tells of each role whose turns no worker takes, until the function that it returns is called. */
export function watchWorkers(store: Store, entries: string[], tell: (line: string) => void): () => void {
  const idlePolls = new Map<string, number>();
  async function poll(): Promise<void> {
    const roles = (await readRegistry(store))?.registry.roles;
    for (const { role, due, running } of await readDepths(store, roles ? Object.keys(roles) : entries)) {
      idlePolls.set(role, due > 0 && running === 0 ? (idlePolls.get(role) ?? 0) + 1 : 0);
      if (idlePolls.get(role) !== IDLE_POLLS) continue;
      tell(
        `No worker is taking the turns of "${role}". Waiting for one: start \`purser up <fleet>\`, or press Ctrl-C and give this command the fleet's module.`,
      );
    }
  }
  // An outage is for the command's own reads to report.
  const timer = setInterval(() => poll().catch(() => {}), POLL_MS);
  return () => clearInterval(timer);
}
