import { calibrate } from "@purser/arbiter";
import { Ticker } from "@purser/store/connection/ticker";
import { actOn, readFindings, watchFor } from "@purser/store/fleet/findings";
import { readNewHistory, writeStanding } from "@purser/store/fleet/standing";
import { purge, startUpkeep } from "@purser/store/fleet/upkeep";
import { Store } from "@purser/store/store";
import { archiveAndPurge, prepareArchive } from "./archive.js";
import type { Service, ServiceOptions } from "./service.js";

const FINDINGS_MS = 250;
const STANDING_MS = 1_000;
const PURGE_MS = 1_000;

interface SupervisorOptions extends ServiceOptions {
  /** A folder to export each run to before it is deleted. Default: none. */
  archiveDir?: string;
}

/**
 * Acts on the watchdog's findings, and does what must happen even when no worker is up: deadlines, cancel cascades,
 * dead workers' turns, retention, and fitting the standing.
 */
export async function startSupervisor({ log, archiveDir, ...options }: SupervisorOptions): Promise<Service> {
  const archive = archiveDir === undefined ? undefined : await prepareArchive(archiveDir);
  const store = await Store.open({ ...options, patient: true, onTrouble: (message) => log.error(message) });
  const stopUpkeep = startUpkeep(store, log);
  const enforcer: Ticker = new Ticker(FINDINGS_MS, log, async () => {
    for (const filed of await readFindings(store)) {
      enforcer.within(0);
      if (!(await actOn(store, filed))) continue;
      const { finding } = filed;
      if (finding.kind === "loop") log.warn({ run: finding.run, cycle: finding.cycle }, "ended a message loop");
      else log.warn({ run: finding.run, cycle: finding.victim.cycle }, "broke a deadlock");
    }
  });
  const purger: Ticker = new Ticker(PURGE_MS, log, async () => {
    if (await (archive ? archiveAndPurge(store, archive) : purge(store))) purger.within(0);
  });
  const learner = new Ticker(STANDING_MS, log, async () => {
    const news = await readNewHistory(store);
    if (news) await writeStanding(store, calibrate(news.history), news.count);
  });
  await watchFor(store, "findings", () => enforcer.within(0));
  return {
    store,
    async stop() {
      stopUpkeep();
      enforcer.stop();
      purger.stop();
      learner.stop();
      await store.close();
    },
  };
}
