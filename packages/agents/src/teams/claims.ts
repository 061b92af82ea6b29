import { type Claim, digest, type Evidence, type Verdict } from "@purser/core";
import type { Settled } from "./types.js";

export type Stated = Omit<Claim<string>, "agent"> & { agent?: string };

export function isClaim(output: unknown): output is Stated {
  return typeof output === "object" && output !== null && "conclusion" in output;
}

/** Leaves out claims that have yet to be weighed against each other, since a calling model is shown a partial result. */
export function withoutRivals<Item extends { output?: unknown }>(items: Item[]): Item[] {
  const hasRivals = items.filter(({ output }) => isClaim(output)).length > 1;
  return items.filter(({ output }) => !(hasRivals && isClaim(output)));
}

/** A verdict says that a ref checked out, but not by which quote, so one is kept only if there is no other. */
function evidenceAt(ref: string, cited: Evidence[]): Evidence {
  const [first = { ref }, ...others] = cited.filter((evidence) => evidence.ref === ref);
  const { quote, ...unquoted } = first;
  return others.every((other) => other.quote === quote) ? first : unquoted;
}

/** Dates, basis and confidence are kept, since a team above may have to weigh this claim against another. */
export function winningClaim({ leader, refs, reason, rejected }: Verdict<string>, claims: Stated[]): Settled<string> {
  const lost = new Set(rejected.map(({ claim }) => digest(claim.conclusion)));
  const agreeing = claims.filter(({ conclusion }) => !lost.has(digest(conclusion)));
  const grounded = agreeing.filter(({ evidence = [] }) => evidence.some(({ ref }) => refs.includes(ref)));
  const supporters = [...grounded, ...agreeing.filter(({ evidence = [] }) => evidence.length === 0)];
  const cited = grounded.flatMap(({ evidence = [] }) => evidence);
  // Above, this is multiplied by the weight of the refs, so it must come from a claim that cited one.
  const confidences = (grounded.length > 0 ? grounded : supporters).flatMap(({ confidence }) => confidence ?? []);
  return {
    conclusion: leader,
    confidence: confidences.length > 0 ? Math.max(...confidences) : undefined,
    basis: supporters.find(({ basis }) => basis)?.basis,
    evidence: refs.map((ref) => evidenceAt(ref, cited)),
    reason,
  };
}
