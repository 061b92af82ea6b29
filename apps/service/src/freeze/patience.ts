/** How often a process is looked at. */
export const LOOK_MS = 250;
/** Under this, a long garbage collection or a busy machine would cost a process whose lease is very short. */
const LEAST_MS = 5_000;

/** How long a process may be frozen before it is killed. */
export function patienceMs(leaseMs: number): number {
  return Math.max(leaseMs, LEAST_MS);
}

/**
 * Whether so many looks in a row without a sign of life mean that a process is frozen. Looks are counted and no clock
 * is read: a watcher that was itself suspended, by Ctrl-Z or a laptop's sleep, wakes to one look and not to an hour.
 */
export function isFrozen(missedLooks: number, leaseMs: number): boolean {
  // The first of them may have come just after the last sign of life.
  return (missedLooks - 1) * LOOK_MS > patienceMs(leaseMs);
}
