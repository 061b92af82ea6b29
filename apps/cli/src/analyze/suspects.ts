import type { Confidence, LogAnalysis, Suspect } from "@purser/analysis";
import { count } from "../view/format.js";
import type { Judgement } from "./judge.js";

const MAX_SHOWN = 10;
const SURENESS: Record<Confidence, string> = {
  certain: "certain, as the log records it",
  moderate: "a guess from the text",
  weak: "a weak guess from the text",
  none: "no sign of error",
};

type Place = Pick<Suspect, "run" | "line" | "step" | "id">;

function runOf({ run, line }: Pick<Place, "run" | "line">): string {
  return line === undefined ? `run ${run}` : `line ${line}`;
}

function placeOf(place: Place, runs: number): string {
  return `${runs > 1 ? `${runOf(place)}, ` : ""}step ${place.step}${place.id === undefined ? "" : ` (${place.id})`}`;
}

function leadOf({ confidence, recovered }: Suspect): string[] {
  if (confidence === "none") return ["No step shows a sign of error. If the outcome was wrong, begin reading here:"];
  if (recovered || confidence === "weak") {
    return ["Runs that go well have such signs too. If the outcome was wrong, begin reading here:"];
  }
  return confidence === "moderate" ? ["These come from the text, and do not prove that the run went wrong."] : [];
}

export function suspectLines({ suspects, runs }: LogAnalysis): string[] {
  const signed = suspects.filter(({ confidence }) => confidence !== "none");
  const listed = signed.length > 0 ? signed : suspects;
  const lines = listed.slice(0, MAX_SHOWN).flatMap((suspect, index) => {
    const { step, signal, confidence, recovered, message, evidence } = suspect;
    const where = evidence.step === step ? "" : `step ${evidence.step}: `;
    return [
      `${index + 1}. ${placeOf(suspect, runs)}: ${message}`,
      `   ${signal}; ${SURENESS[confidence]}${recovered ? "; the run got past it" : ""}`,
      ...(evidence.text ? [`   ${where}${JSON.stringify(evidence.text)}`] : []),
    ];
  });
  const more = listed.length > MAX_SHOWN ? ["… and more, which --json lists"] : [];
  return listed[0] ? [...leadOf(listed[0]), ...lines, ...more] : [];
}

export function judgementLines(judgement: Judgement, runs: number): string[] {
  const { model, steps, steps_read, spent, suspects } = judgement;
  const cost = `${count(spent.tokens, "token")}${spent.usd ? `, $${spent.usd.toFixed(4)}` : ""}`;
  const read = `${steps_read} of ${count(steps, "step")}${runs > 1 ? ` of ${runOf(judgement)}` : ""}`;
  return [
    `"${model}" read ${read} (${cost}). Nothing has checked its reasons.`,
    ...suspects.map(
      (one, index) =>
        `${index + 1}. ${placeOf({ ...judgement, ...one }, 1)}, ${one.agent}: ${JSON.stringify(one.reason)}`,
    ),
    ...(suspects.length === 0 ? ["It saw no mistake."] : []),
  ];
}
