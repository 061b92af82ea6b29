import { stripVTControlCharacters } from "node:util";

export const PROMPT_BYTES = 300;

/** A choice, or a request for a key, even on a line that has been ended. */
const ASKS = /[[(]\s*(y(es)?\s*\/\s*no?|no?\s*\/\s*y(es)?)\b[^\])]*[\])]\W*$|\bpress (enter|return|any key)\b/i;
/** A line that is left open for an answer, perhaps with a default after it. */
const AWAITS = /[?:>$#›]\s*(\([^)]*\)|\[[^\]]*\])?\s*$/;

/** The last line of some output, if that looks like a question to whoever is at the keyboard. */
export function promptIn(end: string): string | undefined {
  const text = stripVTControlCharacters(end);
  const line =
    text
      .trimEnd()
      .split(/[\r\n]/)
      .at(-1) ?? "";
  const isOpen = !/\n\s*$/.test(text);
  return ASKS.test(line) || line.endsWith("?") || (isOpen && AWAITS.test(line)) ? line : undefined;
}
