import { Part } from "@a2a-js/sdk";

/** A string is a text part, and any other JSON a data part. A2A has no part for nothing. */
export function partsOf(value: unknown): Part[] {
  if (value === undefined || value === null) return [];
  return [Part.fromJSON(typeof value === "string" ? { text: value } : { data: value, mediaType: "application/json" })];
}

/** Several texts are one text, and a lone value is itself. Anything else is a list, in order. */
export function combine(values: unknown[]): unknown {
  if (values.every((value) => typeof value === "string")) return values.join("\n");
  return values.length === 1 ? values[0] : values;
}

/** Many agents speak only text, and put their JSON in it. Text that is not JSON stays as it is. */
export function jsonIn(text: string, parse: (json: string) => unknown): unknown {
  try {
    return parse(text.trim());
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return text;
  }
}
