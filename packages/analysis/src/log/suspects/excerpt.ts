import { endOf, startOf } from "@purser/core/text";
import { clipped } from "../findings.js";
import type { Suspect } from "../types.js";
import { type Transcript, wordsOf } from "./steps.js";

/** A step is cut to no fewer bytes than this, as less would say too little. */
const MIN_STEP_BYTES = 400;
const MAX_REACH = 1_000;

interface Shown {
  step: number;
  agent: string;
  text: string;
}

/** As much of a run as a judge is given. */
export interface Excerpt {
  task?: string;
  suspects: { step: number; sign: string; seen_at_step: number; evidence: string }[];
  steps_left_out: number;
  steps: Shown[];
}

const bytesOf = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length;

/** Its start and its end, where a traceback names its error and an answer is given. */
function cut(text: string, bytes: number): string {
  if (text.length <= bytes && bytesOf(text) <= bytes) return text.toWellFormed();
  for (let half = Math.min(Math.max(bytes, 0), text.length) >> 1; ; half = Math.floor(half * 0.8)) {
    const kept = `${startOf(text, half)} […] ${endOf(text, half)}`.toWellFormed();
    if (half === 0 || bytesOf(kept) <= bytes) return kept;
  }
}

/** The suspects and their evidence, the run's two ends, and then ever wider rings around those. */
function* byWorth({ first, last }: Transcript, suspects: Suspect[]): Generator<number> {
  const centres = [...suspects.flatMap(({ step, evidence }) => [step, evidence.step]), first, last];
  for (let reach = 0; reach <= Math.min(MAX_REACH, last - first); reach++) {
    for (const centre of centres) yield* [centre - reach, centre + reach].filter((at) => at >= first && at <= last);
  }
}

/** Its JSON takes at most `bytes`. It has no steps if they leave no room for one. */
export function excerptOf(transcript: Transcript, suspects: Suspect[], bytes: number): Excerpt {
  const total = transcript.last - transcript.first + 1;
  const head = {
    task: transcript.task && cut(transcript.task, bytes >> 3),
    suspects: suspects
      .filter(({ confidence }) => confidence !== "none")
      .map(({ step, message, evidence }) => ({
        step,
        sign: message,
        seen_at_step: evidence.step,
        evidence: evidence.text,
      })),
  };
  const room = bytes - bytesOf({ ...head, steps_left_out: total, steps: [] });
  const chosen = new Map<number, Shown>();
  const sizeAt = (limit: number, { text, ...rest }: Shown): number => bytesOf({ ...rest, text: cut(text, limit) }) + 1;
  // Steps are chosen at a size that leaves each readable, and then share what room is left.
  const least = Math.max(MIN_STEP_BYTES, Math.floor(room / 100));
  let used = 0;
  for (const step of byWorth(transcript, suspects)) {
    if (room < MIN_STEP_BYTES) break;
    if (chosen.has(step)) continue;
    const read = transcript.at(step);
    const shown = { step, agent: clipped(read.agent), text: cut(wordsOf(read), room) };
    used += sizeAt(least, shown);
    if (used > room) break;
    chosen.set(step, shown);
  }
  const steps = [...chosen.values()].sort((one, other) => one.step - other.step);
  const fits = (limit: number): boolean => steps.reduce((sum, step) => sum + sizeAt(limit, step), 0) <= room;
  let limit = least;
  while (limit < room && fits(Math.ceil(limit * 1.25))) limit = Math.ceil(limit * 1.25);
  return {
    ...head,
    steps_left_out: total - steps.length,
    steps: steps.map((step) => ({ ...step, text: cut(step.text, limit) })),
  };
}
