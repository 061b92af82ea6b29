import type { Verdict } from "@purser/core";
import { stringify } from "safe-stable-stringify";
import { citationsOf } from "./camps.js";
import type { Dispute, Finding, Ground, Obstacle } from "./dispute.js";
import { countSources } from "./groupthink.js";
import { voicesOf } from "./independence.js";

// A reason is built from fixed words alone. A ref, a score or a hook's error could give a losing conclusion away.
const GROUNDS: Record<Ground, { rung: Verdict["rung"]; words: string }> = {
  agreement: { rung: "agreement", words: "undisputed" },
  rule: { rung: "rules", words: "settled by the host's rules" },
  resolved: { rung: "evidence", words: "settled by checking the cited sources" },
  newer: { rung: "evidence", words: "settled by the most recent source" },
  evidence: { rung: "evidence", words: "settled by the weight of evidence" },
  consulted: { rung: "evidence", words: "settled by consulting an independent source" },
  confidence: { rung: "standing", words: "settled by the confidence of independent supporters" },
  standing: { rung: "standing", words: "settled by confidence and track record" },
  judge: { rung: "judge", words: "settled by the judge on the quoted evidence" },
  judge_unquoted: { rung: "judge", words: "settled by the judge, with no source quoted for it" },
  person: { rung: "human", words: "settled by a person" },
};

const OBSTACLES: Record<Obstacle, string> = {
  rule_failed: "one of the host's rules failed",
  unchecked: "the cited sources could not be checked",
  unresolved: "none of the cited sources checks out",
  not_fact: "evidence cannot settle this kind of dispute",
  groupthink: "the support comes to one weak source at most",
  close: "the support is too evenly divided",
  irreversible: "the outcome could not be undone",
};

function explain(finding: Finding<unknown>): Pick<Verdict, "rung" | "reason"> {
  if (finding.outcome === "decided") {
    const { rung, words } = GROUNDS[finding.why];
    return { rung, reason: `The answer is ${stringify(finding.leader.conclusion)}, ${words}.` };
  }
  if (finding.outcome === "reask") {
    return { rung: "evidence", reason: "The claims differ in unit, window or scope, so ask again on one basis." };
  }
  return { rung: "human", reason: `A person must decide, because ${OBSTACLES[finding.why]}.` };
}

export function writeVerdict<Conclusion>(
  dispute: Dispute<Conclusion>,
  finding: Finding<Conclusion>,
): Verdict<Conclusion> {
  const { camps, scores, consulted, options } = dispute;
  const { outcome, leader } = finding;
  const { rung, reason } = explain(finding);
  const lost = rung === "evidence" || rung === "standing" ? "outweighed" : "overruled";

  const rejected: Verdict<Conclusion>["rejected"] = [];
  for (const camp of camps) {
    if (outcome === "decided" ? camp === leader : !camp.out) continue;
    for (const { claim, unsupported } of camp.votes) {
      rejected.push({ claim, why: unsupported ? "unsupported" : (camp.out ?? lost) });
    }
  }
  const extra = consulted?.key === leader.key ? [consulted.citation] : [];
  const pairs = options.collusion
    ? camps.flatMap((camp) => voicesOf(camp, options)).flatMap((voice) => voice.pairs)
    : [];
  const merged = new Map(
    pairs.map(([one, other]): [string, [string, string]] => [JSON.stringify([one, other]), [one, other]]),
  );
  return {
    outcome,
    leader: leader.conclusion,
    rung,
    conflict: dispute.conflict,
    reason,
    scores: Object.fromEntries([...camps.map(({ key }) => [key, 0] as const), ...scores]),
    rejected,
    groupthinkSuspected: dispute.groupthinkSuspected,
    refs: [...new Set([...citationsOf(leader), ...extra].map(({ ref }) => ref))].sort(),
    independentSources: countSources(leader, dispute.weighsEvidence, options) + extra.length,
    ...(merged.size > 0 && { countedAsOne: [...merged.values()] }),
    warnings: [...dispute.warnings],
  };
}
