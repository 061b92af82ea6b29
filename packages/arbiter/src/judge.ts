import { type ArbiterOptions, type Evidence, messageOf, rulingSchema, type Side } from "@purser/core";
import { type Camp, citationsOf, distinctEvidence } from "./camps.js";
import { compareText } from "./key.js";

type Judge<Conclusion> = NonNullable<ArbiterOptions<Conclusion>["judge"]>;
type Judgement<Conclusion> = { winner: Camp<Conclusion> } | { warning: string };

/** A winner only if the judge picks it in both orders, each time on its evidence. */
export async function askJudge<Conclusion>(
  camps: Camp<Conclusion>[],
  judge: Judge<Conclusion>,
): Promise<Judgement<Conclusion>> {
  if (camps.every((camp) => citationsOf(camp).length === 0)) {
    return { warning: "The judge was not asked, because there is no evidence for it to cite." };
  }
  const first = await askOnce(camps, judge);
  if ("warning" in first) return first;
  const second = await askOnce(otherOrder(camps), judge);
  if ("warning" in second || second.winner === first.winner) return second;
  return { warning: "The judge disagreed with itself when the sides changed places." };
}

/** Reversed, and with the middle one of an odd number moved too, so that no side keeps its place or its label. */
function otherOrder<Item>(items: Item[]): Item[] {
  const reversed = items.toReversed();
  if (items.length % 2 === 0) return reversed;
  const middle = reversed.splice((items.length - 1) / 2, 2);
  return reversed.toSpliced((items.length - 1) / 2, 0, ...middle.reverse());
}

async function askOnce<Conclusion>(
  camps: Camp<Conclusion>[],
  judge: Judge<Conclusion>,
): Promise<Judgement<Conclusion>> {
  const sides = camps.map(
    (camp, index): Side<Conclusion> => ({
      label: labelOf(index),
      conclusion: camp.conclusion,
      evidence: evidenceOf(camp),
    }),
  );
  let reply: unknown;
  try {
    reply = await judge(sides);
  } catch (error) {
    return { warning: `The judge failed: ${messageOf(error)}` };
  }
  const ruling = rulingSchema.safeParse(reply).data;
  if (!ruling) return { warning: "The judge's reply was not a ruling: { winner, refs }." };
  if (ruling.winner === null) return { warning: "The judge abstained." };
  const winner = camps.find((_, index) => labelOf(index) === ruling.winner);
  if (!winner) return { warning: "The judge named a side that does not exist." };

  const shown = new Set(camps.flatMap(citationsOf).map(({ ref }) => ref));
  const cited = new Set(ruling.refs);
  if (ruling.refs.some((ref) => !shown.has(ref))) return { warning: "The judge cited evidence that it was not shown." };
  if (!citationsOf(winner).some(({ ref }) => cited.has(ref))) {
    return { warning: "The judge cited none of its winner's evidence." };
  }
  return { winner };
}

/** A to Z, then AA, AB and so on. */
function labelOf(index: number): string {
  return (index >= 26 ? labelOf(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));
}

/** Without repeats, which would tell the judge how many agents took the side. */
function evidenceOf(camp: Camp): Evidence[] {
  const distinct = distinctEvidence(citationsOf(camp));
  return [...distinct].sort(([left], [right]) => compareText(left, right)).map(([, evidence]) => evidence);
}
