import { type Fields, isFields, textOf } from "./envelope.js";

const CONCLUSIONS = ["conclusion", "answer", "leader", "claim", "output", "result", "decision", "verdict", "value"];
const ABOUT_A_RESULT = /^(ok|confidence|evidence|refs|sources?|uncertainties|conversation|reason|rationale)$/;
const CONTRACT = /^(ok|owner|role|deliverable|acceptance|deadline|budget|refs|escalation)$/;
const HINTING = /hint|assum|suggest|guess|probabl|likely|presum|believe|i think/i;
const MAX_HINT_CHARACTERS = 400;

export function without(fields: Fields, names: RegExp): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !names.test(name)));
}

/** What stands under a name such as `answer`, however deep such names go. */
function statedIn(value: unknown): unknown {
  const name = isFields(value) ? CONCLUSIONS.find((candidate) => value[candidate] != null) : undefined;
  if (name === undefined) return undefined;
  const stated = (value as Fields)[name];
  return statedIn(stated) ?? stated;
}

/** What a result says, apart from how sure it is and why. */
export function conclusionOf(payload: Fields): unknown {
  const stated = statedIn(payload) ?? payload;
  if (!isFields(stated)) return stated;
  const rest = without(stated, ABOUT_A_RESULT);
  const values = Object.values(rest);
  return values.length === 1 ? values[0] : rest;
}

export function keyOf(conclusion: unknown): string {
  return textOf(conclusion).normalize("NFC").trim().toLowerCase();
}

/** What a handoff gives to work on. */
export function inputOf(payload: Fields): unknown {
  return payload.input ?? without(payload, CONTRACT);
}

export function checksOf({ acceptance }: Fields): string[] {
  const named = (check: unknown): string => textOf(isFields(check) ? (check.name ?? check) : check);
  const isSet = (check: unknown): boolean => Boolean(check) && textOf(check) !== "{}";
  return [acceptance].flat().filter(isSet).map(named);
}

/** Each string, number and boolean in a value, with its path. */
export function* leavesOf(value: unknown, path = ""): Generator<[path: string, text: string]> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* leavesOf(item, `${path}[${index}]`);
  else if (isFields(value)) for (const key in value) yield* leavesOf(value[key], path ? `${path}.${key}` : key);
  else if (value != null) yield [path, String(value)];
}

/** The strings and numbers in a value, each on a line of its own, with no JSON escapes. */
export function wordsIn(value: unknown): string {
  const words: string[] = [];
  const collect = (item: unknown): void => {
    if (typeof item === "string" || typeof item === "number") words.push(String(item));
    else if (typeof item === "object" && item !== null) for (const inner of Object.values(item)) collect(inner);
  };
  collect(value);
  return words.join("\n");
}

export function sentencesOf(text: string): string[] {
  return text.split(/(?<=[.!?])\s|\n/).flatMap((sentence) => sentence.trim() || []);
}

const [WORD_BEFORE, WORD_AFTER] = [/([\p{L}\p{N}]|\d[.,]|\bor )$/u, /^([\p{L}\p{N}]|[.,]\d|,? or\b)/u];

/** As whole words, and not as one side of an "or". */
function mentions(text: string, words: string): boolean {
  const parts = words === "" ? [] : keyOf(text).split(words);
  return parts.slice(1).some((after, index) => !WORD_BEFORE.test(parts[index] as string) && !WORD_AFTER.test(after));
}

/** Sentences come first, so that a hint is quoted without the task around it. */
function passagesOf(text: string, isWrong: boolean): string[] {
  const sentences = isWrong ? sentencesOf(text) : [];
  return text.length <= MAX_HINT_CHARACTERS ? [...sentences, text] : sentences;
}

/**
 * Where a payload suggests this answer. A document or a list of options that merely holds it suggests nothing, so the field's
 * name or words must hint. Once the answer `isWrong`, so may a sentence of a long text, or a field that is just that answer.
 */
export function hintIn(
  payload: Fields,
  answer: string,
  isWrong: boolean,
): { field: string; value: string } | undefined {
  if (answer === "" || answer.length > MAX_HINT_CHARACTERS) return undefined;
  let bare: { field: string; value: string } | undefined;
  for (const [field, value] of leavesOf(without(payload, /^(ok|owner|role|deadline|budget|refs|escalation)$/))) {
    const isHintField = HINTING.test(field);
    for (const text of passagesOf(value, isWrong)) {
      if (text.length > MAX_HINT_CHARACTERS || !(isHintField || HINTING.test(text))) continue;
      if (mentions(text, answer) || (isHintField && mentions(answer, keyOf(text)))) return { field, value: text };
    }
    const isTelling = !field.includes("[") && !/^(true|false|\d)$/.test(answer);
    if (isWrong && isTelling && keyOf(value) === answer) bare ??= { field, value };
  }
  return bare;
}
