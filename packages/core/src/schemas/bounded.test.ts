import { conform, describeIssues, parse, tryParse } from "@purser/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";

const MANY = 50_000;
const list = <Item>(item: Item, length = MANY): Item[] => Array.from({ length }, () => structuredClone(item));
const keyed = (value: unknown, length = MANY): object =>
  Object.fromEntries(Array.from({ length }, (_, n) => [`k${n}`, value]));
const tree = (depth: number): unknown => (depth === 0 ? 1 : { left: tree(depth - 1), right: tree(depth - 1) });
const nested = (depth: number): unknown => (depth === 0 ? 1 : list(nested(depth - 1), 15));

/** Each kind is given a schema that takes only strings, and counts the values that it sees. */
const KINDS: [string, (text: z.ZodType) => z.ZodType, unknown, RegExp][] = [
  ["wrong types", (text) => z.object({ xs: z.array(text) }), { xs: list(1) }, /^xs\[0\]: .*xs\[4\]: /],
  ["failed checks", (text) => z.array(text.refine(() => false, "no")), list("a"), /^\[0\]: no; \[1\]: no/],
  ["a record's values", (text) => z.record(z.string(), text), keyed(1), /^k0: .*expected string/],
  ["a record's keys", (text) => z.record(text.refine(() => false) as z.ZodString, z.any()), keyed(1), /^k0: .*key/],
  ["a catchall", (text) => z.object({}).catchall(text), keyed(1), /^k0: /],
  ["a tuple's rest", (text) => z.tuple([z.number()], text), list(1), /^\[1\]: /],
  ["unknown keys", (text) => z.array(z.strictObject({ a: text })), list({ a: "", b: 1 }), /^\[0\]: Unrec.*"b"/],
  ["nested arrays", (text) => z.array(z.array(z.array(z.array(text)))), nested(4), /^\[0\]\[0\]\[0\]\[0\]: /],
  ["unions", (text) => z.array(z.union([z.null(), z.array(text)])), list(list(1, 500), 100), /^\[0\]: Invalid/],
  ["a pipe", (text) => z.preprocess((json) => JSON.parse(String(json)), z.array(text)), `[${list(1)}]`, /^\[0\]: /],
  ["wrappers", (text) => z.lazy(() => z.array(text).readonly().nullable().default([])), list(1), /^\[0\]: /],
  ["an intersection", (text) => z.array(text).and(z.any()), list(1), /^\[0\]: /],
  [
    "a recursive object",
    (text) => {
      const node: z.ZodType = z.object({ name: text, left: z.lazy(() => node), right: z.lazy(() => node) });
      return node;
    },
    tree(16),
    /^name: /,
  ],
];

function countedText(): { text: z.ZodType; seen(): number } {
  let seen = 0;
  const count = (value: unknown): boolean => ++seen > 0 && typeof value === "string";
  return { text: z.custom(count, "expected string"), seen: () => seen };
}

test.each(KINDS)("checking stops early at many errors in %s, and names the first", async (_, make, value, first) => {
  const { text, seen } = countedText();
  const { problem } = (await conform([make(text)], value)) as { problem: string };
  expect(problem).toMatch(first);
  expect(problem).toMatch(/; and many more$/);
  expect(() => parse(make(text), value, "invalid_input", "It")).toThrow(problem);
  expect(seen()).toBeLessThan(MANY / 5);
});

test("async items are given up on too, whether they fail before they wait or after", async () => {
  const { text, seen } = countedText();
  const early = z.array(z.tuple([z.object({ a: z.string().transform(async (a) => a), b: text })]));
  expect((await conform([early], list([{ a: "", b: 1 }]))).problem).toMatch(/^\[0\]\[0\]\.b: .*and many more$/);
  expect(seen()).toBeLessThan(MANY / 5);
  const late = z.array(z.string().refine(async () => false, "no"));
  expect((await conform([late], list(""))).problem).toMatch(/^\[0\]: no.*and many more$/);
});

test("a refinement never sees items that were left unchecked", () => {
  const schema = z.object({ xs: z.array(z.string().min(2)) }).refine(({ xs }) => xs.every((x) => x.trim()));
  expect(() => parse(schema, { xs: [...list("a"), null] }, "invalid_input", "It")).toThrow(/xs\[0\]: Too small/);
});

test("many unknown keys, or a huge one, make a short message", () => {
  for (const [schema, value] of [
    [z.strictObject({}), keyed(1)],
    [z.record(z.string(), z.string()), { ["k0".repeat(MANY)]: 1 }],
  ] as const) {
    const problem = describeIssues({ issues: tryParse<unknown>(schema, value).issues ?? [] });
    expect(problem).toContain("k0");
    expect(problem.length).toBeLessThan(1_100);
  }
});

test("only some of the keys that neither side of an intersection knows are compared", () => {
  const schema = z.strictObject({ k0: z.number() }).and(z.strictObject({ k1: z.number() }));
  const [issue] = tryParse(schema, keyed(1, 5_000)).issues as z.core.$ZodIssueUnrecognizedKeys[];
  expect([issue?.keys[0], issue?.keys.length]).toEqual(["k2", 1_000]);
});

test.each([
  ["another option", z.union([z.array(z.string()), z.array(z.number())]), list(1, 3_000)],
  ["a fallback", z.array(z.string()).catch([]), list(1, 3_000)],
  ["a loose record", z.looseRecord(z.string().regex(/^x/), z.string()), keyed(1, 3_000)],
  ["numeric keys", z.record(z.number(), z.number()), { ...list(1, 3_000) }],
  [
    "the other side",
    z.record(z.literal("x").or(z.email()), z.any()).and(z.record(z.string(), z.any())),
    keyed(1, 3_000),
  ],
] as [string, z.ZodType, unknown][])("errors that are forgiven by %s do not count", (_, schema, value) => {
  expect(tryParse(schema, value)).toEqual({ value: schema.parse(value) });
});

test("a large value gets the output or the issues that zod itself gives", () => {
  const leaves = [z.string().min(1), z.int(), z.null(), z.coerce.string(), z.json(), z.stringbool(), z.unknown()];
  const { schema } = fc.letrec<{ schema: z.ZodType }>((tie) => {
    const of = (make: (one: z.ZodType, other: z.ZodType) => z.ZodType): fc.Arbitrary<z.ZodType> =>
      fc.tuple(tie("schema"), tie("schema")).map(([one, other]) => make(one, other));
    return {
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom<z.ZodType>(...leaves),
        of((a) => z.array(a).max(2)),
        of((a, b) => z.tuple([a.optional()], b)),
        of((a, b) => z.strictObject({ a, b: b.optional() })),
        of((a, b) => z.object({ a: a.default(7), b: b.prefault("1") }).catchall(b)),
        of((a) => z.record(z.enum(["a", "b"]), a)),
        of((a, b) => z.union([a, b.transform((value) => [value])])),
        of((a, b) => z.xor([a, b])),
        of((a, b) => z.lazy(() => a).pipe(b.catch(0))),
        of((a, b) => z.strictObject({ a }).and(z.strictObject({ b }))),
        of((a, b) => z.discriminatedUnion("a", [z.object({ a: z.literal(1), b }), z.object({ a: z.null(), b: a })])),
      ),
    };
  });
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("", "true", 1, null),
      fc.array(tie("json"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom("a", "b", "c"), tie("json"), { noNullPrototype: true }),
    ),
  }));
  const agrees = (inner: z.ZodType, given: unknown): void => {
    const [whole, value] = [z.object({ inner }), { inner: given, padding: "x".repeat(5_000) }];
    const { data, error } = whole.safeParse(value);
    expect(tryParse(whole, value)).toEqual(error ? { issues: error.issues } : { value: data });
  };
  fc.assert(fc.property(schema, json, agrees), { numRuns: 2_000 });
});
