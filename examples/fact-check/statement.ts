import { words } from "../common/words.js";

/** What plain code can see in a sentence. */
export interface Statement {
  /** The words that say what it is about. */
  terms: Set<string>;
  /** By unit, in order. One that can be read two ways, such as "1,5", stays as text. */
  figures: Map<string, (number | string)[]>;
  negations: number;
}

const FILLER = new Set(
  "a an the is are be it its of to in on at for by with as and that this there has have do does will can we our you your 的 是 为 了 在 有 会".split(
    " ",
  ),
);
const NEGATION = /\b(?:not|no|never|cannot|none|neither|without|\w+n['’]t)\b|不(?![同断仅])|没|未(?!来)|无(?![线论])/g;
const FIGURE =
  /(?<![\p{sc=Latin}\d.,])([$€£¥]?)([-−]?\d+(?:[.,]\d+)*)(?:[ -]?(%|\p{sc=Latin}+|毫秒|秒钟|分钟|小时|\p{sc=Han}))?/gu;
const NUMBER = /^-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?$/;
const SPELLED = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const SPELLED_NUMBER = new RegExp(`(?<!-)\\b(?:${SPELLED.join("|")})\\b`, "g");

const MILLISECONDS: [RegExp, number][] = [
  [/^(?:ms|milliseconds?|毫秒)$/, 1],
  [/^(?:s|secs?|seconds?|秒钟?)$/, 1_000],
  [/^(?:mins?|minutes?|分钟)$/, 60_000],
  [/^(?:h|hrs?|hours?|小时)$/, 3_600_000],
  [/^(?:days?|天)$/, 86_400_000],
  [/^(?:weeks?|周)$/, 604_800_000],
];

/** Enough to match "retries" with "retry" and "stored" with "stores". */
function stem(word: string): string {
  return word.length > 3 ? word.replace(/ie[sd]$/, "y").replace(/(?:ing|e[sd]?|(?<!s)s)$/, "") : word;
}

function measure(digits: string, unit: string): [unit: string, amount: number | string] {
  const written = digits.replace("−", "-");
  // A double would make two long numbers that differ, such as two account numbers, the same.
  if (NUMBER.test(written) && /[1-9]\d{14}0*[1-9]/.test(written.replace(/\D/g, "")))
    return [stem(unit.replace(/^percent$/, "%")), written.replaceAll(",", "")];
  const scale = MILLISECONDS.find(([names]) => names.test(unit))?.[1];
  const amount = NUMBER.test(written)
    ? Number((Number(written.replaceAll(",", "")) * (scale ?? 1)).toPrecision(15))
    : written;
  return [scale ? "ms" : stem(unit.replace(/^percent$/, "%")), amount];
}

export function statementOf(sentence: string): Statement {
  const figures: Statement["figures"] = new Map();
  const text = sentence.normalize("NFKC").toLowerCase();
  const rest = text
    .replace(NEGATION, " ")
    .replace(SPELLED_NUMBER, (word) => String(SPELLED.indexOf(word) + 2))
    .replace(FIGURE, (_, currency: string, digits: string, next = "") => {
      const [unit, amount] = measure(digits, currency || (FILLER.has(next) ? "" : next));
      figures.set(unit, [...(figures.get(unit) ?? []), amount]);
      return currency ? ` ${next}` : " ";
    });
  const terms = words(rest)
    .map((word) => word.replace(/'s$/, ""))
    .filter((word) => /[\p{L}\p{N}]/u.test(word) && !FILLER.has(word));
  return { terms: new Set(terms.map(stem)), figures, negations: text.match(NEGATION)?.length ?? 0 };
}
