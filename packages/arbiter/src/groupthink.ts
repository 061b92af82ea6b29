import { messageOf } from "@purser/core";
import { best, type Camp, citationsOf, cite, leadOf, round, weightOf } from "./camps.js";
import { campFor, type Dispute, type Finding, isAnswer } from "./dispute.js";
import { EVIDENCE_LEAD, scoreEvidence } from "./evidence.js";
import { type Records, voicesOf } from "./independence.js";
import { compareText } from "./key.js";

const STRONG_SOURCE = 0.5;

/** Among opinions, every independent supporter is a source. Where evidence is weighed, only one that has some. */
export function countSources(camp: Camp, weighsEvidence: boolean, records: Records): number {
  const groups = voicesOf(camp, records).map(({ votes, echoes }) => [...votes, ...echoes]);
  return groups.filter((group) => !weighsEvidence || group.some(({ citations }) => citations.length > 0)).length;
}

export function restsOnOneWeakSource(camp: Camp, records: Records): boolean {
  return citationsOf(camp).every(({ weight }) => weight < STRONG_SOURCE) && countSources(camp, true, records) <= 1;
}

/** Sets the best source that nobody cited against the claims, as a claim of full confidence. */
export async function secondOpinion<Conclusion>(
  dispute: Dispute<Conclusion>,
  suspect: Camp<Conclusion>,
): Promise<Finding<Conclusion>> {
  const { camps, options, warnings } = dispute;
  const { sources, consult } = options;
  const leaveOpen = (warning: string): Finding<Conclusion> => {
    warnings.push(warning);
    return { outcome: "needs_human", why: "groupthink", leader: suspect };
  };
  if (!consult || typeof sources !== "object") {
    return leaveOpen("Groupthink is suspected. To check it, pass consult, and sources as an object.");
  }

  const cited = new Set(
    camps.flatMap(({ votes }) => votes.flatMap(({ claim }) => claim.evidence ?? [])).map(({ ref }) => ref),
  );
  const uncited = Object.entries(sources)
    .filter(([ref]) => !cited.has(ref))
    .sort(([left], [right]) => compareText(left, right));
  const [ref, source] = best(uncited, ([, candidate]) => weightOf(candidate)) ?? [];
  if (ref === undefined || !source)
    return leaveOpen("Groupthink is suspected, and no uncited source is left to consult.");

  let said: Conclusion | undefined;
  try {
    said = await consult(ref);
  } catch (error) {
    return leaveOpen(`"${ref}" could not be consulted: ${messageOf(error)}`);
  }
  if (!isAnswer(dispute, said)) return leaveOpen(`"${ref}" was consulted, and gave no answer.`);

  const leader = campFor(dispute, said);
  const citation = cite({ ref }, source);
  const scores = scoreEvidence(camps.filter(({ out }) => !out));
  const score = round((scores.get(leader.key) ?? 0) + citation.weight);
  dispute.scores = scores.set(leader.key, score);
  dispute.consulted = { key: leader.key, citation };
  const isAhead = [...scores.values()].every((other) => other <= score);
  if (isAhead && leadOf(scores) > EVIDENCE_LEAD) return { outcome: "decided", why: "consulted", leader };
  return {
    ...leaveOpen(`"${ref}" was consulted, but weighs too little to settle it.`),
    leader: isAhead ? leader : suspect,
  };
}
