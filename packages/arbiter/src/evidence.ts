import { type ArbiterOptions, type Claim, type Evidence, messageOf, parse, type Source } from "@purser/core";
import {
  best,
  type Camp,
  type Citation,
  cite,
  distinctEvidence,
  evidenceKey,
  round,
  type Scores,
  sum,
} from "./camps.js";
import { sourceSchema } from "./input.js";
import { own } from "./key.js";

export const EVIDENCE_LEAD = 0.2;

type Checks<Conclusion> = Pick<ArbiterOptions<Conclusion>, "sources" | "verify">;

/**
 * Leaves each vote only the citations that resolve, and marks what is unsupported. Each ref is looked up once, and
 * each quote or date from it is verified apart, so that a true one cannot carry a false one. A check that fails marks
 * nothing and is described in the result: an outage is not a hallucination, and must not hand the dispute to the other side.
 */
export async function checkEvidence<Conclusion>(
  camps: Camp<Conclusion>[],
  { sources, verify }: Checks<Conclusion>,
): Promise<string | undefined> {
  const known = new Map<string, Source | undefined>();

  async function lookUp(ref: string): Promise<Source | undefined> {
    if (typeof sources !== "function") return sources ? own(sources, ref) : { trust: 1 };
    if (!known.has(ref)) {
      known.set(ref, parse(sourceSchema.nullish(), await sources(ref), "invalid_option", "The source") ?? undefined);
    }
    return known.get(ref);
  }

  async function resolve(evidence: Evidence, claim: Claim<Conclusion>): Promise<Source | undefined> {
    const source = await lookUp(evidence.ref);
    if (!source || !verify) return source;
    const holds: unknown = await verify(evidence.ref, claim, evidence);
    if (typeof holds !== "boolean") throw new TypeError("verify must return true or false");
    return holds ? source : undefined;
  }

  const votes = camps.flatMap((camp) => camp.votes);
  const kept: Citation[][] = [];
  for (const { claim, citations } of votes) {
    const resolved = new Map<string, Source | undefined>();
    for (const [key, evidence] of distinctEvidence(citations)) {
      try {
        resolved.set(key, await resolve(evidence, claim));
      } catch (error) {
        for (const vote of votes) vote.citations = [];
        return `"${evidence.ref}" could not be checked: ${messageOf(error)}`;
      }
    }
    kept.push(
      citations.flatMap((citation) => {
        const source = resolved.get(evidenceKey(citation));
        return source ? cite(citation, source) : [];
      }),
    );
  }

  for (const [index, vote] of votes.entries()) {
    const citations = kept[index] ?? [];
    vote.unsupported = vote.citations.length > 0 && citations.length === 0;
    vote.citations = citations;
  }
  for (const camp of camps) {
    const hasEvidence = camp.votes.some(({ citations }) => citations.length > 0);
    if (!hasEvidence && camp.votes.some(({ unsupported }) => unsupported)) camp.out = "unsupported";
  }
  return undefined;
}

/** A claim scores its confidence times its strongest source, and a source that several rest on counts once. */
export function scoreEvidence(camps: Camp[]): Scores {
  return new Map(
    camps.map(({ key, votes }) => {
      const byRef = new Map<string, number>();
      for (const { confidence, citations } of votes) {
        const strongest = best(citations, ({ weight }) => weight);
        if (!strongest) continue;
        byRef.set(strongest.ref, Math.max(byRef.get(strongest.ref) ?? 0, confidence * strongest.weight));
      }
      return [key, round(sum(byRef.values()))];
    }),
  );
}
