const BYTES_PER_VALUE = 16;

/** About how much memory some JSON, or bytes, take once they are parsed. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return BYTES_PER_VALUE + value.length;
  if (typeof value !== "object" || value === null) return BYTES_PER_VALUE;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  let bytes = 2 * BYTES_PER_VALUE;
  for (const item of Array.isArray(value) ? value : Object.values(value)) bytes += sizeOf(item);
  return bytes;
}
