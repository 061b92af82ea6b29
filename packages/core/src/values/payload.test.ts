import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../definitions/limits.js";
import { digest, encodePayload } from "./payload.js";

const encode = (value: unknown): string | undefined => encodePayload(value, "The value", DEFAULT_LIMITS);
const nested = (depth: number): unknown => JSON.parse("[".repeat(depth) + "]".repeat(depth));

test("any JSON value is encoded as JSON.stringify would", () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 8 }), (value) => {
    expect(encode(value)).toBe(JSON.stringify(value));
  });
  fc.assert(property, { seed: 1 });
});

test.for<[string, unknown]>([
  ["an instance of Date", new Date(0)],
  ["an instance of Uint8Array", new Uint8Array(1)],
  ["an instance of Promise", Promise.resolve()],
  ["a bigint", 1n],
  ["a function", () => {}],
  ["Infinity", 1 / 0],
])("%s is refused, and its place named", ([kind, value]) => {
  expect(() => encode({ items: [{ value }] })).toThrow(`holds ${kind} at items[0].value`);
});

test("depth is limited to exactly 64 levels, which also stops a cycle", () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);

  expect(encode(nested(64))).toHaveLength(128);
  expect(() => encode(nested(65))).toThrow("limits.payloadDepth");
  expect(() => encode(cycle)).toThrow("circular");
});

test("a value that is small in memory and vast as JSON is refused without being written out", () => {
  let value: unknown = "x";
  for (let level = 0; level < 40; level++) value = [value, value];

  expect(() => encode(value)).toThrow("limits.payloadBytes");
});

test("a digest ignores the order of keys and nothing else", () => {
  expect(digest({ a: 1, b: { c: 2, d: 3 } })).toBe(digest({ b: { d: 3, c: 2 }, a: 1 }));
  expect(new Set([[1, 2], [2, 1], ["1", 2], [], {}, null, undefined].map(digest)).size).toBe(7);
});
