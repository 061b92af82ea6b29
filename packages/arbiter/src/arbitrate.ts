import { type ArbiterOptions, type Claim, messageOf, type Verdict } from "@purser/core";
import { type Camp, formCamps } from "./camps.js";
import { campFor, type Dispute, type Runtime } from "./dispute.js";
import { checkDispute } from "./input.js";
import { keyerFor } from "./key.js";
import { climb } from "./ladder.js";
import { writeVerdict } from "./verdict.js";

/**
 * Settles claims that may conflict: by rules, evidence, standing and a judge, in that order.
 * Hooks are awaited one at a time, and neither their order nor the verdict depends on the order of `claims`.
 */
export function arbitrate<Conclusion>(
  claims: readonly Claim<Conclusion>[],
  options: ArbiterOptions<Conclusion> = {},
): Promise<Verdict<Conclusion>> {
  return arbitrateWith({}, claims, options);
}

export async function arbitrateWith<Conclusion>(
  { judgeModel, person }: Runtime<Conclusion>,
  claims: readonly Claim<Conclusion>[],
  options: ArbiterOptions<Conclusion> = {},
): Promise<Verdict<Conclusion>> {
  checkDispute(claims, options);
  const keyOf = keyerFor(options.normalize);
  const dispute: Dispute<Conclusion> = {
    options,
    judgeModel,
    keyOf,
    camps: formCamps(claims, keyOf),
    weighsEvidence: (options.dispute ?? "fact") === "fact" && Boolean(options.sources ?? options.verify),
    warnings: [],
    conflict: "none",
    scores: new Map(),
    groupthinkSuspected: false,
  };

  let finding = await climb(dispute);
  if (finding.outcome === "decided" && (await isIrreversible(dispute, finding.leader))) {
    finding = { outcome: "needs_human", why: "irreversible", leader: finding.leader };
  }
  if (finding.outcome === "needs_human" && person) {
    // What this throws is the caller's to handle: there is no next rung.
    const answer = await person(writeVerdict(dispute, finding));
    if (answer) finding = { outcome: "decided", why: "person", leader: campFor(dispute, answer.conclusion) };
  }
  return writeVerdict(dispute, finding);
}

async function isIrreversible<Conclusion>(dispute: Dispute<Conclusion>, camp: Camp<Conclusion>): Promise<boolean> {
  const { irreversible = [] } = dispute.options;
  if (typeof irreversible !== "function") return irreversible.some((marked) => dispute.keyOf(marked) === camp.key);
  try {
    // Every spelling is tried, or "Delete." could carry "delete" past the test.
    for (const spelling of new Set([camp.conclusion, ...camp.votes.map(({ claim }) => claim.conclusion)])) {
      if (await irreversible(spelling)) return true;
    }
    return false;
  } catch (error) {
    dispute.warnings.push(`irreversible failed, so the conclusion is treated as irreversible: ${messageOf(error)}`);
    return true;
  }
}
