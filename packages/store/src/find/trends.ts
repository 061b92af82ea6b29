// Figures over time, from the tallies that lua/run/tallies.lua keeps. Their cost does not grow with the number of runs.
import { toUserUnit } from "@purser/core";
import { readCounts } from "../fleet/stats.js";
import type { Store } from "../store.js";

/** `usd`, `tokens`, a count for each stop reason, and a count for each band of durations. */
export type Tally = Record<string, number>;

const BANDS_PER_DOUBLING = 4;
const HOUR_MS = 3_600_000;

/** Of runs that have ended. */
export interface Figures {
  runs: number;
  endings: Record<string, number>;
  usd: number;
  tokens: number;
  /** How long they took. Each is in the same band as the true figure, and a band is 19% wide. Null if there are no runs. */
  medianMs: number | null;
  p95Ms: number | null;
}

export interface Trends {
  stepMs: number;
  /** Of the runs that started in each step, oldest first. The last step is the present one. */
  steps: (Figures & { at: number })[];
  total: Figures;
  /** Each role at which one of those runs began. */
  roles: (Figures & { role: string })[];
  /** Whether some runs of an earlier release have yet to be counted. */
  isPartial: boolean;
}

function sumOf(tallies: Tally[]): Tally {
  const sum: Tally = {};
  for (const tally of tallies)
    for (const [name, amount] of Object.entries(tally)) sum[name] = (sum[name] ?? 0) + amount;
  return sum;
}

/** It takes the runs of a band to be spread evenly over it. */
function quantileMs(bands: [band: number, runs: number][], rank: number): number | null {
  let before = 0;
  for (const [band, runs] of bands) {
    if (before + runs >= rank) return Math.round(2 ** ((band + (rank - before - 0.5) / runs) / BANDS_PER_DOUBLING) - 1);
    before += runs;
  }
  return null;
}

function figuresOf(tallies: Tally[]): Figures {
  const { usd = 0, tokens = 0, ...counts } = sumOf(tallies);
  const isBand = ([name]: [string, number]): boolean => /^t\d+$/.test(name);
  const endings = Object.entries(counts).filter((entry) => !isBand(entry));
  const bands = Object.entries(counts)
    .filter(isBand)
    .map(([name, runs]): [number, number] => [Number(name.slice(1)), runs])
    .sort(([one], [other]) => one - other);
  const runs = endings.reduce((sum, [, count]) => sum + count, 0);
  return {
    runs,
    endings: Object.fromEntries(endings),
    usd: toUserUnit("usd", usd),
    tokens,
    medianMs: quantileMs(bands, Math.ceil(0.5 * runs)),
    p95Ms: quantileMs(bands, Math.ceil(0.95 * runs)),
  };
}

interface Span {
  /** Whole hours; or a multiple of five minutes, if the steps come to no more than six hours. */
  stepMs: number;
  steps: number;
  /** How many whole hours the reader's clock is ahead of UTC, so that a step of a day begins at the reader's midnight. */
  zoneHours: number;
}

/** Of the shards that are up. */
export async function readTrends(
  store: Store,
  { stepMs, steps, zoneHours }: Span,
  { role, tenant }: { role?: string; tenant?: string },
): Promise<Trends> {
  const [heads, { kept }] = await Promise.all([
    store.each((shard) => shard.call("readIndex", { from: 0, to: 0 })),
    readCounts(store),
  ]);
  const now = Math.max(...heads.map((head) => head.now));
  const from = now - ((now + zoneHours * HOUR_MS) % stepMs) - (steps - 1) * stepMs;
  const names = role ? [role] : [...new Set(kept.filter(({ value }) => value > 0).map((count) => count.role))].sort();
  const byShard = await store.each((shard) =>
    Promise.all(names.map((name) => shard.call("readTallies", { role: name, tenant, from, stepMs, steps }))),
  );
  const series = byShard.flat();
  return {
    stepMs,
    steps: Array.from({ length: steps }, (_, step) => ({
      at: from + step * stepMs,
      ...figuresOf(series.map((tallies) => tallies[step] ?? {})),
    })),
    total: figuresOf(series.flat()),
    roles: names
      .map((name, at) => ({ role: name, ...figuresOf(byShard.flatMap((byRole) => byRole[at] ?? [])) }))
      .filter(({ runs }) => runs > 0),
    isPartial: heads.some(({ isComplete }) => !isComplete),
  };
}
