import { expect, test } from "vitest";
import { z } from "zod";
import { blankOf, draftOf, fits, jsonOf } from "./draft.js";
import { shapeOf } from "./shape.js";

const shapeFor = (type: z.ZodType) => shapeOf(z.toJSONSchema(type, { io: "input" }));

test.for([
  ["text", z.string().nullable()],
  ["choice", z.union([z.literal("a"), z.literal(1), z.null()])],
  ["list", z.array(z.array(z.int()))],
  ["object", z.object({ a: z.string() }).nullable()],
  ["json", z.tuple([z.string(), z.number()])],
  ["json", z.record(z.string(), z.string())],
  ["json", z.object({ a: z.string() }).catchall(z.number())],
  ["json", z.union([z.object({ a: z.string() }), z.object({ b: z.string() })])],
  ["json", z.unknown()],
] as const)("schema %# is edited as %s", ([kind, type]) => {
  expect(shapeFor(type).kind).toBe(kind);
});

test("a schema that holds itself is a form down to where it does", () => {
  const tree = z.object({
    name: z.string().default("root"),
    get children() {
      return z.array(tree);
    },
  });
  const shape = shapeFor(tree);
  expect(shape).toMatchObject({ members: [{}, { shape: { kind: "list", item: { kind: "json" } } }] });
  expect(blankOf(shape, true)).toEqual({ name: "root", children: [] });
});

test("a value with more than its form can show is left to the JSON editor", () => {
  const shape = shapeFor(z.object({ a: z.string() }));
  expect([{ a: "" }, { a: "", b: 1 }, [], null].map((draft) => fits(shape, draft))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test("JSON comes back from a form as it went in", () => {
  const json = String.raw`{"__proto__":{"a\":1":["n1","s",":",1.50,-2e3,12345678901234567891,null,true]},"":"\"2\":"}`;
  expect(jsonOf(draftOf(json))?.replace(/\s/g, "")).toBe(json);
});
