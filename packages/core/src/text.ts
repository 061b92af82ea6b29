// Cuts text only between the characters that a reader sees, so that an emoji, a flag or an accented letter stays whole.
// Lengths are in UTF-16 code units. The dashboard bundles this file, so it imports nothing.

let graphemes: Intl.Segmenter | undefined;

function characterAt(text: string, index: number): Intl.SegmentData {
  graphemes ??= new Intl.Segmenter("en", { granularity: "grapheme" });
  return graphemes.segment(text).containing(index) as Intl.SegmentData;
}

const isMidPair = (text: string, index: number): boolean => (text.codePointAt(index - 1) ?? 0) > 0xffff;

/** As much of the start as fits in `length`. Only a character that is longer than that by itself is cut. */
export function startOf(text: string, length: number): string {
  if (text.length <= length) return text;
  // Whether there is a break depends on what comes before it, and on one code point after.
  const { index } = characterAt(text.slice(0, length + 2), length);
  return text.slice(0, index || length - Number(isMidPair(text, length)));
}

/** The same for the end. */
export function endOf(text: string, length: number): string {
  if (text.length <= length) return text;
  const from = text.length - length;
  const { index, segment } = characterAt(text, from - 1);
  const next = index + segment.length;
  return text.slice(next < text.length ? next : from + Number(isMidPair(text, from)));
}

/** The start, with an ellipsis after it if there is more. */
export function shortened(text: string, length: number): string {
  return text.length > length ? `${startOf(text, length).toWellFormed()}…` : text;
}
