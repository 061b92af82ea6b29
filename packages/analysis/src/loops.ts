import { digest } from "@purser/core";

const RUNTIME_FIELD = /^(msg_id|causation_id|correlation_id|deadline|timestamp)$/;
const COUNTER =
  /^(round|lap|turn|hop|attempt|iteration|retry|retrie|counter|seq|sequence)s?_?(no|num|number|count|index)?$/i;

function withoutCounters(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutCounters);
  if (typeof value !== "object" || value === null) return value;
  const says = ([key, item]: [string, unknown]): boolean =>
    !RUNTIME_FIELD.test(key) && !(typeof item === "number" && COUNTER.test(key));
  const kept = Object.entries(value).filter(says);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutCounters(item)]));
}

/** A hash of what a payload says. Two that differ only in counters such as `round`, or in runtime fields, share it. */
export function gistOf(payload: unknown): string {
  return digest([withoutCounters(payload)]).slice(0, 16);
}

/** A message or a handoff. */
export interface Hop {
  from: string;
  to: string;
  gist: string;
  /** Its sender's model had just said something that the run had not seen. */
  isFresh?: boolean;
  /** How often its chain has taken its route, where that is known. */
  trips?: number;
}

export interface MessageLoop<Given extends Hop> {
  /** The last lap's hops, in order. */
  lap: Given[];
  laps: number;
  /** The limit that it has reached. With none it is only worth a warning. */
  limit?: "laps" | "repeatedLaps" | "modelLaps";
}

const sameRoute = (one: Hop, other: Hop): boolean => one.from === other.from && one.to === other.to;
const sameHop = (one: Hop, other: Hop): boolean => sameRoute(one, other) && one.gist === other.gist;

/** `chain` is hops that each led to the next with no progress in between, newest first. */
export function findLoop<Given extends Hop>(
  chain: Given[],
  limits: { laps: number; repeatedLaps: number; modelLaps?: number },
): MessageLoop<Given> | undefined {
  const [newest] = chain;
  if (!newest) return undefined;

  for (let period = 1; period * limits.repeatedLaps <= chain.length; period++) {
    const repeats = (hop: Hop, index: number): boolean => sameHop(hop, chain[index] as Hop);
    if (!sameHop(newest, chain[period] as Hop) || !chain.slice(period, period * limits.repeatedLaps).every(repeats))
      continue;
    return { lap: lapFrom(chain, period), laps: limits.repeatedLaps, limit: "repeatedLaps" };
  }

  // Laps are counted by route, not by visits to one agent, or a hub that asks many others once each would be a loop.
  const start = chain.findLastIndex(({ from }) => from === newest.to);
  const returns = chain.flatMap((hop, index) => (index <= start && sameRoute(hop, newest) ? index : []));
  if (returns.length < limits.laps) return undefined;
  const lap = lapFrom(chain, returns[1] as number);
  const recent = chain.slice(0, (returns[limits.laps - 1] as number) + 1);
  if (!recent.some(({ isFresh }) => isFresh)) return { lap, laps: returns.length, limit: "laps" };
  // New words each lap are what real work looks like, and also what two polite models look like.
  const laps = Math.max(returns.length, newest.trips ?? 0);
  return { lap, laps, limit: laps >= (limits.modelLaps ?? limits.laps) ? "modelLaps" : undefined };
}

/** Starts where the chain did, so that the same loop has the same name at whichever hop it is noticed. */
function lapFrom<Given extends Hop>(chain: Given[], length: number): Given[] {
  const lap = chain.slice(0, length).reverse();
  const origin = chain.findLast(({ from }) => lap.some((hop) => hop.from === from));
  const first = lap.findIndex(({ from }) => from === origin?.from);
  return [...lap.slice(first), ...lap.slice(0, first)];
}
