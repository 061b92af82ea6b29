// One agent's wait for another, for a lease or for a person, and the words for it. No I/O.
import type { RecordedWait } from "@purser/core";
import { duration, visible } from "../format.js";

/** Its two ends come from different lists, in either order. */
export interface Wait {
  /** Absent for a person. For a lease, who had it when the wait began. */
  on?: string;
  lease?: string;
  from: number;
  to?: number;
  outcome?: RecordedWait["outcome"] | "answered" | "withdrawn";
}

const OUTCOMES: Record<NonNullable<Wait["outcome"]>, string> = {
  answered: "answered in",
  granted: "granted after",
  timed_out: "timed out after",
  failed: "failed after",
  withdrawn: "withdrawn after",
};

export function subjectOf({ on, lease }: Wait): string {
  return visible(lease === undefined ? (on ?? "a person") : `the lease ${lease}, held by ${on}`);
}

/** `until` is the end of its agent, or the present if that `isLive`. */
export function outcomeOf({ from, to, outcome }: Wait, until: number, isLive: boolean): string {
  return `${outcome ? OUTCOMES[outcome] : isLive ? "waiting for" : "unanswered after"} ${duration((to ?? until) - from)}`;
}
