import { clipped } from "../findings.js";
import type { Confidence, LogAnalysis, Signal, Suspect } from "../types.js";
import type { Sign } from "./signs.js";
import type { Transcript } from "./steps.js";

const MAX_OF_A_RUN = 5;
const MAX_SUSPECTS = 1_000;
const WEIGHTS: Record<Confidence, number> = { certain: 40, moderate: 30, weak: 10, none: 0 };
/** A result does not show that a run got past these, as it may rest on them. */
const LASTING: Signal[] = ["hint", "ruling", "unsupported", "position"];

/** An analysis, and the run of its first suspect, for a judge to read. */
export interface Analyzed {
  analysis: LogAnalysis;
  transcript?: Transcript;
}

interface Ranked {
  sign: Sign;
  weight: number;
}

/** Trouble that a run got past is usual, so a guess at it is a weak one. */
function settled(sign: Sign, { finishedAt = -1 }: Transcript): Sign {
  const isPast = sign.isRecovered || (sign.seenAt < finishedAt && !LASTING.includes(sign.signal));
  if (!isPast) return sign;
  return { ...sign, isRecovered: true, confidence: sign.confidence === "moderate" ? "weak" : sign.confidence };
}

function weightOf({ signal, confidence, isRecovered }: Sign): number {
  // It comes before the result that it misled, however sure the log is of that.
  if (signal === "hint") return WEIGHTS.certain + 5;
  if (confidence === "certain" && isRecovered) return (WEIGHTS.moderate + WEIGHTS.weak) / 2;
  return WEIGHTS[confidence];
}

/** Each step's strongest sign. A step with signs of several kinds leads those that are as sure, and then the earliest. */
function rank(signs: Sign[]): Ranked[] {
  const steps = new Map<number, Ranked & { signals: Set<string> }>();
  for (const sign of signs) {
    const [weight, earlier] = [weightOf(sign), steps.get(sign.step)];
    const signals = (earlier?.signals ?? new Set<string>()).add(sign.signal);
    if (!earlier || weight > earlier.weight) steps.set(sign.step, { sign, weight, signals });
  }
  return [...steps.values()]
    .map(({ sign, weight, signals }) => ({ sign, weight: weight + Math.min(signals.size, 3) }))
    .sort((one, other) => other.weight - one.weight || one.sign.step - other.sign.step)
    .slice(0, MAX_OF_A_RUN);
}

function suspectOf(sign: Sign, { run, line, at }: Transcript): Suspect {
  const { step, seenAt, signal, confidence, predicate, evidence, isRecovered = false } = sign;
  const { agent, id } = at(step);
  const seenId = seenAt === step ? id : at(seenAt).id;
  return {
    run,
    ...(line !== undefined && { line }),
    agent,
    step,
    ...(id !== undefined && { id }),
    signal,
    confidence,
    recovered: isRecovered,
    message: `${clipped(agent)} ${predicate}.`,
    evidence: { step: seenAt, ...(seenId !== undefined && { id: seenId }), text: evidence },
  };
}

/** The likeliest suspects of all of a log's runs. Of equals, those that were added first are kept. */
export class Suspects {
  private kept: { suspect: Suspect; weight: number }[] = [];
  private floor = -1;
  private best = -1;
  /** The run of the first suspect. */
  leading?: Transcript;

  /** There is no more room for runs that show no sign. */
  get isFull(): boolean {
    return this.floor >= 0;
  }

  add(transcript: Transcript, signs: Sign[]): void {
    for (const { sign, weight } of rank(signs.map((one) => settled(one, transcript)))) {
      if (weight > this.best) [this.best, this.leading] = [weight, transcript];
      if (weight > this.floor) this.kept.push({ suspect: suspectOf(sign, transcript), weight });
    }
    if (this.kept.length >= 2 * MAX_SUSPECTS) this.floor = this.trim().at(-1)?.weight ?? -1;
  }

  list(): Suspect[] {
    return this.trim().map(({ suspect }) => suspect);
  }

  private trim(): typeof this.kept {
    this.kept = this.kept.sort((one, other) => other.weight - one.weight).slice(0, MAX_SUSPECTS);
    return this.kept;
  }
}
