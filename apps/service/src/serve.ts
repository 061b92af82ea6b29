import { setTimeout as sleep } from "node:timers/promises";
import { createLogger, type Logger } from "@purser/core/log";
import { guardAgainstFreezing } from "./freeze/guard.js";
import type { Monitor } from "./monitor/monitor.js";
import { type Reported, startReports } from "./reports.js";
import { catchSignals, orAfter, whenAborted } from "./signals.js";
import { startTracing } from "./tracing.js";

/** For a service with no calls to finish, which waits only for Redis to close. */
const CLOSE_MS = 2_000;
/** How long a service may be frozen, if it has no fleet to take a lease from. */
const FROZEN_MS = 15_000;

/** Finds where a service is to work. That can start a private Redis, which `onNotice` then hears of. */
export type Locate<Place = { fleet: string; redisUrl: string }> = (
  onNotice: (notice: string) => void,
) => Promise<Place>;

interface Reporting {
  log: Logger;
  /** Absent unless metrics are served. */
  onTurn?: Monitor["onTurn"];
}

/** Where to serve /metrics, /healthz and /readyz. Without a port, they are not served. */
export interface MetricsAddress {
  metricsPort?: number;
  metricsHost?: string;
}

interface Service extends Reported {
  stop(giveUp: AbortSignal): Promise<unknown>;
}

/** Traces are not worth holding up a stop for, when Redis or their collector is away. */
async function briefly(work: Promise<unknown> | undefined): Promise<void> {
  await Promise.race([work?.catch(() => {}), sleep(CLOSE_MS, undefined, { ref: false })]);
}

/** The life of a long-running process: start, say "ready", and stop on a signal. */
export async function serve(
  name: string,
  start: (reporting: Reporting) => Promise<Service>,
  { graceMs = CLOSE_MS, metricsPort, metricsHost = "127.0.0.1" }: MetricsAddress & { graceMs?: number } = {},
): Promise<void> {
  const log = createLogger().child({ service: name });
  // One forgotten promise in one handler must not take down every other run in this process.
  process.on("unhandledRejection", (error) => log.error({ err: error }, "unhandled rejection"));
  // Node's own report would print the error's message and fields, which can hold a prompt or a key.
  process.on("uncaughtException", (error) => {
    log.fatal({ err: error }, "uncaught exception");
    process.exit(1);
  });
  const { stop, hurry } = catchSignals();
  let monitor: Monitor | undefined;
  // Before the service starts, so that a slow start is not taken for a dead process.
  if (metricsPort !== undefined) {
    const { startMonitor } = await import("./monitor/monitor.js");
    monitor = await startMonitor({ name, host: metricsHost, port: metricsPort, log, stop });
  }
  const tracing = await startTracing(name);
  const service = await Promise.race([start({ log, onTurn: monitor?.onTurn }), whenAborted(stop)]);
  if (!service) return;
  guardAgainstFreezing(FROZEN_MS, log);
  monitor?.watch(service);
  startReports(name, service, stop, log);
  const stopFollowing = tracing?.follow(service.store, log);
  log.info("ready");
  process.send?.("ready", () => {});

  await whenAborted(stop);
  log.info("stopping");
  await briefly(stopFollowing?.());
  const stopped = service.stop(orAfter(hurry, graceMs));
  // From here on it takes no new work.
  process.send?.("draining", () => {});
  await stopped;
  await briefly(tracing?.shutdown());
  log.info("stopped");
}
