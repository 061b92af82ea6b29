// `JSON.parse` rounds a number that a double cannot hold, and Node 20 does not show what was written. So the text is
// scanned beside it. The libraries that keep numbers replace the parser with a recursive one, which deep input overflows.
import { PurserError } from "./errors.js";

/** Any double can be printed in this many digits. */
const PRINTED_DIGITS = 17;
const SHOWN_CHARACTERS = 80;
/**
 * Fifteen digits with an exponent of two always survive, so most texts need no scan. V8 searches several times faster
 * for a run that is spelt out than for `{16}`.
 */
const MAY_CHANGE = new RegExp(`${"[\\d.]".repeat(16)}|\\d[eE][+-]?\\d\\d\\d`);

/** Says what is wrong with a number as it was written, going on from "the number 1 at a.b". */
export type NumberRule = (written: string) => string | undefined;

/** Its digits without the zeros around them, and the place of its point. Two spellings of one value give the same. */
export function decimalOf(written: string): { digits: string; point: number } {
  const [mantissa = "", exponent = "0"] = written.replace(/^-/, "").split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { digits: "", point: 0 };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return { digits: all.slice(first, end), point: whole.length - first + Number(exponent) };
}

function survives(written: string, value: number): boolean {
  if (String(value) === written) return true;
  if (!Number.isFinite(value)) return false;
  const { digits, point } = decimalOf(written);
  const matches = (printed: string, wanted = digits): boolean => {
    const other = decimalOf(printed);
    return other.digits === wanted && other.point === point;
  };
  if (matches(String(value))) return true;
  // A whole number may be an id, so it must come out with the digits that it went in with.
  if (!/[.e]/i.test(written) || digits.length > PRINTED_DIGITS) return false;
  // Another program's print of this same double, such as 0.10000000000000001. C rounds a tie to even, and JavaScript up.
  return (
    matches(value.toPrecision(digits.length)) ||
    (/[02468]$/.test(digits) && matches(value.toPrecision(100), `${digits}5`))
  );
}

export function changeOf(written: string): string | undefined {
  const value = Number(written);
  if (survives(written, value)) return undefined;
  const mayRound = Number.isFinite(value) && !Number.isInteger(value);
  return `would be read as ${value}; put it in quotes${mayRound ? ", or round it to 15 digits" : ""}`;
}

function endOfString(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at > 0; at = json.indexOf('"', at + 1)) {
    let before = at - 1;
    while (json[before] === "\\") before--;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return json.length;
}

interface Found {
  written: string;
  at: number;
  problem: string;
  /** Indexes, and keys as they were written, in their quotes. It changes as the scan goes on. */
  path: readonly (string | number)[];
}

/** The numbers of valid JSON that break the rule. With `under`, only those in the value of such a key. */
function* scan(json: string, rule: NumberRule, under?: readonly string[]): Generator<Found> {
  if (!MAY_CHANGE.test(json)) return;
  const path: (string | number)[] = [];
  const number = /[\d.eE+-]+/y;
  const outside = Number.POSITIVE_INFINITY;
  let depthOfKey = under ? outside : 0;
  let isKeyNext = false;
  for (let at = 0; at < json.length; ) {
    const character = json[at] as string;
    let end = at + 1;
    if (character === '"') {
      end = endOfString(json, at);
      if (isKeyNext) {
        const key = json.slice(at, end);
        path[path.length - 1] = key;
        if (under && path.length <= depthOfKey) depthOfKey = under.includes(JSON.parse(key)) ? path.length : outside;
      }
      isKeyNext = false;
    } else if (character === "-" || (character >= "0" && character <= "9")) {
      number.lastIndex = at;
      number.test(json);
      end = number.lastIndex;
      const written = json.slice(at, end);
      const problem = path.length >= depthOfKey && MAY_CHANGE.test(written) && rule(written);
      if (problem) yield { written, at, problem, path };
    } else if (character === ",") {
      const last = path.at(-1);
      isKeyNext = typeof last === "string";
      if (typeof last === "number") path[path.length - 1] = last + 1;
    } else if (character === "{" || character === "[") {
      isKeyNext = character === "{";
      path.push(isKeyNext ? "" : 0);
    } else if (character === "}" || character === "]") {
      path.pop();
      if (path.length < depthOfKey) depthOfKey = outside;
    }
    at = end;
  }
}

const clip = (text: string): string => (text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);

function placeOf(path: Found["path"]): string {
  const steps = path
    .slice(0, SHOWN_CHARACTERS)
    .map((step) => (/^"[A-Za-z_$][\w$]*"$/.test(`${step}`) ? `.${`${step}`.slice(1, -1)}` : `[${step}]`));
  return steps.length > 0 ? ` at ${clip(steps.join("").replace(/^\./, ""))}` : "";
}

/** Names the first number of valid JSON that parsing would change, with its place and the remedy. */
export function numberProblemIn(json: string, rule: NumberRule = changeOf): string | undefined {
  const [found] = scan(json, rule);
  return found && `the number ${clip(found.written)}${placeOf(found.path)} ${found.problem}`;
}

/** As `JSON.parse`, but it throws `code` rather than change a number. For whatever its sender can correct. */
export function parseExactly(json: string, code: string, subject: string): unknown {
  const value: unknown = JSON.parse(json);
  const problem = numberProblemIn(json);
  if (problem) throw new PurserError(code, `${subject} cannot be used: ${problem}.`);
  return value;
}

interface Quoting {
  /** Only the values of these keys are touched. Default: all of it. */
  under?: readonly string[];
  /** Put before the digits. */
  mark?: string;
  rule?: NumberRule;
}

/** Makes a string of each number that parsing would change. For what cannot be sent again. Other text is left as it is. */
export function quoteNumbers(json: string, { under, mark = "", rule = changeOf }: Quoting = {}): string {
  if (!MAY_CHANGE.test(json)) return json;
  try {
    // Quotes could make JSON of what was not.
    JSON.parse(json);
  } catch {
    return json;
  }
  let [quoted, from] = ["", 0];
  for (const { written, at } of scan(json, rule, under)) {
    quoted += `${json.slice(from, at)}"${mark}${written}"`;
    from = at + written.length;
  }
  return quoted + json.slice(from);
}
