import { CLIENT, type ConflictRule, digest, type MemoryEntry } from "@purser/core";

export interface Bid extends Pick<MemoryEntry, "value" | "writer" | "role" | "confidence"> {
  /** The version that its writer says it is based on. */
  expectedVersion?: number;
  /** The last version that its writer was shown. */
  seenVersion?: number;
}

/** `agrees`: it says what the entry says, and must not replace that entry's higher rank. `disputed` is for the arbiter. */
export type Ruling = "wins" | "loses" | "agrees" | "disputed";

/** Lower is higher. A person outranks every role. */
function rankOf(roles: readonly string[], { writer, role = "" }: Pick<Bid, "writer" | "role">): number {
  if (writer === CLIENT) return -1;
  return roles.includes(role) ? roles.indexOf(role) : roles.length;
}

function outranks(rule: ConflictRule, bid: Bid, current: MemoryEntry): boolean {
  if (rule === "latest") return true;
  if (rule === "confidence") return (bid.confidence ?? 0) >= (current.confidence ?? 0);
  if (typeof rule === "string") return false;
  return bid.role === current.role || rankOf(rule.authority, bid) < rankOf(rule.authority, current);
}

/**
 * Decides a `set`. Having seen an entry is enough to replace it only where conflicts are refused: under any other rule
 * a model could overrule a higher role just by recalling first.
 */
export function ruleOn(rule: ConflictRule, bid: Bid, current: MemoryEntry | undefined): Ruling {
  const { expectedVersion, seenVersion } = bid;
  if (expectedVersion === (current?.version ?? 0)) return "wins";
  if (rule === "refuse" && expectedVersion !== undefined) return "loses";
  if (!current) return "wins";
  if (rule === "refuse") return seenVersion === current.version ? "wins" : "loses";
  if (outranks(rule, bid, current)) return "wins";
  if (digest(bid.value) === digest(current.value)) return "agrees";
  return rule === "arbitrate" ? "disputed" : "loses";
}
