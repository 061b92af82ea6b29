import { startWatchdog } from "@purser/control";
import { type Locate, type MetricsAddress, serve, whenAborted } from "@purser/service";

/** The process that finds deadlocks and loops, and leaves ending them to the supervisor. It runs until a signal. */
export function runWatchdog(locate: Locate, metrics: MetricsAddress): Promise<void> {
  return serve(
    "watchdog",
    async ({ log }) => {
      const place = await locate((notice) => log.info(notice));
      const watchdog = await startWatchdog({ ...place, log });
      return { store: watchdog.store, stop: (giveUp) => Promise.race([watchdog.stop(), whenAborted(giveUp)]) };
    },
    metrics,
  );
}
