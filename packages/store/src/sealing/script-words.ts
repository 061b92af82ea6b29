// Scripts have no keys, so what they say is unsealed. It is believed only as far as a script could have said it.

import { program } from "../../generated/lua.js";
import type { StepError } from "../agent/steps.js";
import { demand, TAMPERED } from "./errors.js";
import { type Keyring, withoutNames } from "./keyring.js";

const WORDS = /[\p{L}_]+/gu;
/** What processes have scripts put into their messages. */
const GIVEN = "no_progress rejected invalid_output failed laps repeatedLaps modelLaps";
const CAPS = /^(fleet|tenant)_(day|month)$/;
/** A string of the scripts that is at least this long is one of their phrases. */
const PHRASE_LENGTH = 10;
const [MOST_PHRASES, MOST_WORDS, NAME_LENGTH] = [8, 8, 70];
const CYCLE = /^\S{1,64}(?: → \S{1,64})+$/;
const ROLES = /^[\w-]+(?:, [\w-]+)*\.$/;

type Language = { words: Set<string>; phrases: RegExp };
let learnt: Language | undefined;

function language(): Language {
  if (learnt) return learnt;
  const code = program.replace(/--\[\[.*?\]\]|--[^\n]*/gs, "");
  const phrases = (code.match(/"[^"\n]*"|'[^'\n]*'/g) ?? [])
    .flatMap((literal) => literal.split(/["']$|^["']|"|%[ds]/))
    .filter((phrase) => phrase.length >= PHRASE_LENGTH && phrase.includes(" "))
    .sort((one, other) => other.length - one.length)
    .map((phrase) => phrase.replace(/[^\w ]/g, "\\$&"));
  learnt = { words: new Set(`${GIVEN} ${code}`.match(WORDS)), phrases: new RegExp(`(${phrases.join("|")})`) };
  return learnt;
}

function isKnown(text: string): boolean {
  const { words } = language();
  return (text.match(WORDS) ?? []).every((word) => words.has(word));
}

/** Nothing vouches for what stands between phrases, so it may have one name, and is left out where it could be a sentence. */
function tame(gap: string): string {
  const words = gap.split(" ");
  const isSimple = (word: string): boolean => isKnown(withoutNames(word));
  const [first, last] = [words.findIndex((word) => !isSimple(word)), words.findLastIndex((word) => !isSimple(word))];
  const isShort = words.every((word) => withoutNames(word).length <= NAME_LENGTH && !/\s/.test(word));
  if (!isShort || words.length > MOST_WORDS) return "…";
  return first === last ? gap : words.toSpliced(first, last - first + 1, "…").join(" ");
}

export const isLabel = (value: unknown): value is string => typeof value === "string" && value.length <= 300;

/** A script's message, with its sealed names opened. It must be made of the scripts' phrases, or be a few of their words. */
export function scriptText(keys: Keyring, text: unknown): string {
  demand(typeof text === "string", "A stored message");
  const parts = text.split(language().phrases);
  const isSound = parts.length === 1 ? isKnown(text) && tame(text) === text : parts.length <= 2 * MOST_PHRASES + 1;
  demand(isSound, "A stored message");
  const isList = (part: string, index: number): boolean =>
    CYCLE.test(part) || (ROLES.test(part) && parts[index - 1]?.endsWith("one of: ") === true);
  return keys.reveal(parts.map((part, index) => (index % 2 === 1 || isList(part, index) ? part : tame(part))).join(""));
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
    [code, stopReason ?? "", dimension ?? ""].every((word) => isLabel(word) && isKnown(word)) &&
    (cap === undefined || CAPS.test(cap)) &&
    isFigures([need ?? 0, left ?? 0, startsOver ?? 0, retryable ?? 0]) &&
    (names === undefined || (Array.isArray(names) && names.every(isLabel)));
  demand(isSound, "A stored error");
  const text = message === undefined ? undefined : scriptText(keys, message);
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
