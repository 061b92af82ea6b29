import { messageOf } from "@purser/core";
import { type Camp, citationsOf, leadOf, supportersOf } from "./camps.js";
import { basesDiffer, classify, findOlder } from "./classify.js";
import { campFor, type Dispute, type Finding, isAnswer, leaderOf, type Obstacle } from "./dispute.js";
import { checkEvidence, EVIDENCE_LEAD, scoreEvidence } from "./evidence.js";
import { restsOnOneWeakSource, secondOpinion } from "./groupthink.js";
import { askJudge } from "./judge.js";
import { haveRecords, STANDING_LEAD, scoreStanding } from "./standing.js";

/** Every rung below the person. */
export async function climb<Conclusion>(dispute: Dispute<Conclusion>): Promise<Finding<Conclusion>> {
  const { camps, options, weighsEvidence, warnings } = dispute;
  const kind = options.dispute ?? "fact";
  const outage = weighsEvidence ? await checkEvidence(camps, options) : undefined;
  if (outage) warnings.push(outage);

  if (kind === "fact") dispute.conflict = classify(camps);
  else if (camps.length > 1) dispute.conflict = kind;
  // A date that nothing has checked is only an opinion, and supersedes nothing.
  for (const { camp, superseded } of weighsEvidence ? findOlder(camps) : []) if (superseded) camp.out = "superseded";

  const left = camps.filter(({ out }) => !out);
  dispute.scores = weighsEvidence && !outage ? scoreEvidence(left) : scoreStanding(left, options);
  const leader = leaderOf(left.length > 0 ? left : camps, dispute.scores);
  const refer = (why: Obstacle): Finding<Conclusion> => ({ outcome: "needs_human", why, leader });

  const ruled = await applyRules(dispute);
  if (ruled === "failed") return refer("rule_failed");
  if (ruled) return { outcome: "decided", why: "rule", leader: ruled };
  if (kind !== "fact") return camps.length > 1 ? refer("not_fact") : { outcome: "decided", why: "agreement", leader };
  if (outage) return refer("unchecked");
  if (dispute.conflict === "hallucination" && left.flatMap(citationsOf).length === 0) return refer("unresolved");
  if (basesDiffer(left)) return { outcome: "reask", why: "basis", leader };

  const finding = await weigh(dispute, left, leader);
  const isAgreed = camps.length === 1 || supportersOf(finding.leader).length > 1;
  dispute.groupthinkSuspected = weighsEvidence && isAgreed && restsOnOneWeakSource(finding.leader, options);
  return dispute.groupthinkSuspected ? secondOpinion(dispute, finding.leader) : finding;
}

/** A rule that fails might have forbidden whatever a later rung would choose, so it ends the climb. */
async function applyRules<Conclusion>(dispute: Dispute<Conclusion>): Promise<Camp<Conclusion> | "failed" | undefined> {
  for (const [index, rule] of (dispute.options.rules ?? []).entries()) {
    let said: Conclusion | undefined;
    try {
      said = await rule(dispute.camps.flatMap(({ votes }) => votes.map(({ claim }) => claim)));
    } catch (error) {
      dispute.warnings.push(`rules[${index}] failed: ${messageOf(error)}`);
      return "failed";
    }
    if (isAnswer(dispute, said)) return campFor(dispute, said);
    if (said === undefined || said === null) continue;
    dispute.warnings.push(`rules[${index}] returned something that is not JSON.`);
    return "failed";
  }
  return undefined;
}

/** Evidence, standing and the judge, among the camps that are `left`. */
async function weigh<Conclusion>(
  dispute: Dispute<Conclusion>,
  left: Camp<Conclusion>[],
  firstLeader: Camp<Conclusion>,
): Promise<Finding<Conclusion>> {
  const { camps, options, judgeModel, warnings } = dispute;
  let leader = firstLeader;
  if (camps.length === 1) return { outcome: "decided", why: "agreement", leader };
  if (left.length === 1) {
    return { outcome: "decided", why: camps.some(({ out }) => out === "superseded") ? "newer" : "resolved", leader };
  }
  if (dispute.weighsEvidence) {
    if (leadOf(dispute.scores) > EVIDENCE_LEAD) return { outcome: "decided", why: "evidence", leader };
    dispute.scores = scoreStanding(left, options);
    leader = leaderOf(left, dispute.scores);
  }
  if (leadOf(dispute.scores) > STANDING_LEAD) {
    return { outcome: "decided", why: haveRecords(left, options.standing) ? "standing" : "confidence", leader };
  }

  const { judge } = options;
  if (judge) {
    if (judgeModel && camps.some(({ votes }) => votes.some(({ claim }) => claim.model === judgeModel))) {
      warnings.push(`The judge and a claimant both run on "${judgeModel}", so it may favour that claim.`);
    }
    const judgement = await askJudge(left, judge);
    if ("winner" in judgement) {
      const isQuoted = citationsOf(judgement.winner).some(({ quote }) => quote);
      return { outcome: "decided", why: isQuoted ? "judge" : "judge_unquoted", leader: judgement.winner };
    }
    warnings.push(judgement.warning);
  }
  return { outcome: "needs_human", why: "close", leader };
}
