import { calibrate, findCollusion } from "@purser/arbiter";
import type { Logger } from "@purser/core/log";
import { Ticker } from "@purser/store/connection/ticker";
import { resumeErasures } from "@purser/store/erasure/erase";
import { actOn, readFindings, watchFor } from "@purser/store/fleet/findings";
import { isRegisteredByDeploy } from "@purser/store/fleet/registry";
import { readNewHistory, writeStanding } from "@purser/store/fleet/standing";
import { purge, startUpkeep } from "@purser/store/fleet/upkeep";
import { releaseKeys } from "@purser/store/run/start";
import type { Shard } from "@purser/store/shard";
import { Store } from "@purser/store/store";
import { archiveAndPurge, prepareArchive } from "./archive.js";
import { startMover } from "./mover.js";
import { startSchedules } from "./schedules/service.js";
import type { Service, ServiceOptions } from "./service.js";
import { NETWORK, type Transport } from "./webhooks/send.js";
import { startWebhooks } from "./webhooks/service.js";

const FINDINGS_MS = 250;
const STANDING_MS = 1_000;
/** Fitting blocks the process, and the search for collusion grows with the pairs of roles. So it rests this many times as long as it took. */
const REST_PER_FIT = 20;
const PURGE_MS = 1_000;

interface SupervisorOptions extends ServiceOptions {
  /** A folder to export each run to before it is deleted. Default: none. */
  archiveDir?: string;
  /** `s3://bucket/prefix` or a folder; "" for none. Default: `PURSER_STORAGE`. */
  storage?: string;
  /** It stops with one command's runs, so it fires no schedule, and leaves a deployed fleet's webhooks and retention to that fleet's own. */
  isOneOff?: boolean;
  /** For webhooks. Default: this process's environment, and the network. */
  transport?: Transport;
}

/** Acts on one batch of findings. False if there were none. */
async function enforce(shard: Shard, log: Logger): Promise<boolean> {
  const all = await readFindings(shard);
  for (const filed of all) {
    if (!(await actOn(shard, filed))) continue;
    const { finding } = filed;
    if (finding.kind === "loop") log.warn({ run: finding.run, cycle: finding.cycle }, "ended a message loop");
    else log.warn({ run: finding.run, cycle: finding.victim.cycle }, "broke a deadlock");
  }
  return all.length > 0;
}

/**
 * Acts on the watchdog's findings, and does what must happen even when no worker is up: deadlines, cancel cascades,
 * dead workers' turns, retention, moves to storage, schedules, webhooks, and fitting the standing.
 */
export async function startSupervisor({
  log,
  archiveDir,
  isOneOff = false,
  transport = NETWORK,
  ...options
}: SupervisorOptions): Promise<Service> {
  const archive = archiveDir === undefined ? undefined : await prepareArchive(archiveDir);
  const store = await Store.open({ ...options, patient: true, onTrouble: (message) => log.error(message) });
  try {
    if (store.storage.location) store.storage.open();
  } catch (error) {
    await store.close();
    throw error;
  }
  const stopUpkeep = await startUpkeep(store, log);
  let restsUntil = 0;
  const learner = new Ticker(STANDING_MS, log, async () => {
    if (performance.now() < restsUntil) return;
    const news = await readNewHistory(store);
    if (!news) return;
    const began = performance.now();
    const standing = { ...calibrate(news.history), collusion: findCollusion(news.history) };
    restsUntil = performance.now() + REST_PER_FIT * (performance.now() - began);
    await writeStanding(store, standing, news.count);
  });
  const tickers = [learner];
  const stopServing = await store.serve((shard) => {
    const enforcer: Ticker = new Ticker(FINDINGS_MS, log, async () => {
      if (await enforce(shard, log)) enforcer.within(0);
    });
    const purger: Ticker = new Ticker(PURGE_MS, log, async () => {
      // A deployed fleet's own supervisor may have to archive each run first.
      if (isOneOff && (await isRegisteredByDeploy(store))) return;
      if (await (archive ? archiveAndPurge(store, shard, archive) : purge(shard))) purger.within(0);
    });
    const releaser: Ticker = new Ticker(PURGE_MS, log, async () => {
      if (await releaseKeys(store, shard)) releaser.within(0);
    });
    const eraser = new Ticker(PURGE_MS, log, () => resumeErasures(store, shard));
    tickers.push(enforcer, purger, releaser, eraser, startMover(shard, log, !isOneOff));
    return watchFor(shard, "findings", () => enforcer.within(0));
  });
  const stopSchedules = isOneOff ? undefined : startSchedules(store, log);
  const stopWebhooks = await startWebhooks(store, log, transport, isOneOff);
  return {
    store,
    async stop() {
      stopUpkeep();
      stopServing();
      for (const ticker of tickers) ticker.stop();
      await Promise.all([stopSchedules?.(), stopWebhooks()]);
      await store.close();
    },
  };
}
