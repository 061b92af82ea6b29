/** With its JSON's escapes, this much text mostly stays short enough for a model to be shown it whole. */
export const PAGE_BYTES = 12_000;

const isContinuation = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** Leaves out a character of which only the first bytes are there. */
export function wholeCharacters(bytes: Buffer): Buffer {
  let start = bytes.length - 1;
  while (start > 0 && start > bytes.length - 4 && isContinuation(bytes[start])) start--;
  const expected = Math.clz32(~((bytes[start] ?? 0) << 24));
  return expected > bytes.length - start && expected <= 4 ? bytes.subarray(0, start) : bytes;
}

/** Leaves out a character of which only the last bytes are there. */
export function fromWholeCharacter(bytes: Buffer): Buffer {
  let start = 0;
  while (start < 3 && isContinuation(bytes[start])) start++;
  return bytes.subarray(start);
}
