import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

/** From a turn that only passes a result on, to one with many model calls, or one that waited for a new machine. */
const BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900];

export interface ProcessMetrics {
  onTurn(turn: { role: string; waitedMs: number; tookMs: number }): void;
  nameFleet(fleet: string): void;
  render(state: { isReady: boolean; isRedisUp: boolean; storageFailures: number }): Promise<string>;
}

/** What only this process knows. It has a registry of its own, as a fleet's code may use prom-client's global one. */
export function createProcessMetrics(kind: string): ProcessMetrics {
  const register = new Registry();
  const registers = [register];
  collectDefaultMetrics({ register });
  // These gauges are named like counters, which `promtool check metrics` refuses. Each is the sum of one that stays.
  for (const what of ["handles", "requests", "resources"]) register.removeSingleMetric(`nodejs_active_${what}_total`);

  const gauge = (name: string, help: string): Gauge => new Gauge({ name, help, labelNames: ["process"], registers });
  const histogram = (name: string, help: string): Histogram =>
    new Histogram({ name, help, labelNames: ["role"], buckets: BUCKETS_SECONDS, registers });
  const ready = gauge("purser_ready", "1 if this process is ready, as /readyz judges it.");
  const redisUp = gauge("purser_redis_up", "1 if this scrape could read the fleet's figures from Redis.");
  const storageErrors = new Counter({
    name: "purser_storage_errors_total",
    help: "Requests of this process to object storage that failed.",
    labelNames: ["process"],
    registers,
  });
  const waited = histogram("purser_turn_wait_seconds", "How long this worker's turns were due before it took them.");
  const took = histogram("purser_turn_duration_seconds", "How long this worker's turns took, their calls included.");

  return {
    onTurn({ role, waitedMs, tookMs }) {
      waited.observe({ role }, waitedMs / 1000);
      took.observe({ role }, tookMs / 1000);
    },
    nameFleet: (fleet) => register.setDefaultLabels({ fleet }),
    render({ isReady, isRedisUp, storageFailures }) {
      storageErrors.reset();
      storageErrors.inc({ process: kind }, storageFailures);
      ready.set({ process: kind }, Number(isReady));
      redisUp.set({ process: kind }, Number(isRedisUp));
      return register.metrics();
    },
  };
}
