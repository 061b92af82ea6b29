// Scripts have no keys, so what they say is unsealed. It is believed only as far as a script could have said it.

import { program } from "../../generated/lua.js";
import type { StepError } from "../agent/steps.js";
import { demand, TAMPERED } from "./errors.js";
import type { Keyring } from "./keyring.js";

const WORDS = /[\p{L}_]+/gu;
/** What processes have scripts put into their messages. */
const GIVEN = "no_progress rejected invalid_output failed laps repeatedLaps modelLaps";

let vocabulary: Set<string> | undefined;

function isKnown(text: string): boolean {
  vocabulary ??= new Set(`${GIVEN} ${program.replace(/--\[\[.*?\]\]|--[^\n]*/gs, "")}`.match(WORDS));
  return (text.match(WORDS) ?? []).every((word) => vocabulary?.has(word));
}

/** Nothing vouches for a name in a script's message, so one that could be a sentence is left out. */
const tame = (name: string): string => (/^\S{0,64}$/.test(name) ? name : "…");

export const isLabel = (value: unknown): value is string => typeof value === "string" && value.length <= 300;

/** A script's message, with its sealed names opened. `cycle` has the names that it gives without quotes. */
export function scriptText(keys: Keyring, text: unknown, cycle: readonly string[] = []): string {
  demand(typeof text === "string" && text.length < 2_000, "A stored message");
  const tamed = cycle.length > 0 ? text.replace(cycle.join(" → "), () => cycle.map(tame).join(" → ")) : text;
  const parts = tamed.split('"').map((part, index) => {
    if (index % 2 === 1) return part.includes("~n") ? keys.reveal(part, tame) : tame(part);
    demand(isKnown(part.replace(/\S{1,64}(?: → \S{1,64})+|(?<=one of: )[\w-]+(?:, [\w-]+)*/g, "")), "A stored message");
    return part;
  });
  return parts.join('"');
}

/** Whether a value has nothing in it but numbers and booleans, under names that scripts use. */
export function isFigures(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "number" || typeof value === "boolean";
  return Object.entries(value).every(([name, field]) => isKnown(name) && isFigures(field));
}

export function scriptError(keys: Keyring, stored: object, cycle?: string[]): StepError {
  const { code, message, stopReason, dimension, need, left, cap, startsOver, retryable, ...rest } = stored as StepError;
  if (code === "tampered") return { code, message: TAMPERED };
  const names = rest.cycle ?? cycle;
  const isSound =
    [code, stopReason ?? "", dimension ?? "", cap ?? ""].every((word) => isLabel(word) && isKnown(word)) &&
    isFigures([need ?? 0, left ?? 0, startsOver ?? 0, retryable ?? 0]) &&
    (names === undefined || (Array.isArray(names) && names.every(isLabel)));
  demand(isSound, "A stored error");
  const text = message === undefined ? undefined : scriptText(keys, message, names);
  const error = {
    code,
    message: text,
    stopReason,
    cycle: rest.cycle,
    dimension,
    need,
    left,
    cap,
    startsOver,
    retryable,
  };
  return JSON.parse(JSON.stringify(error));
}
