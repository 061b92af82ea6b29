import { expect, test } from "vitest";
import { z } from "zod";
import { answerSchema, judge, valuesIn } from "./answer.js";

const FENCE = "```";
const sum = z.object({ sum: z.number() });

test("text needs no format, and is taken as it is", async () => {
  expect([answerSchema([]), answerSchema([z.string()])]).toEqual([undefined, undefined]);
  expect(await judge('{"a":1}', [z.string()])).toEqual({ output: '{"a":1}' });
});

test.for([
  ["a list", z.array(z.number()), [1]],
  ["a choice", z.enum(["yes", "no"]), "yes"],
  ["a union", z.union([z.object({ a: z.null() }), z.boolean()]), false],
  ["null", z.string().nullable(), null],
])("%s is asked for inside an object, and taken out of it", async ([, schema, value]) => {
  expect(answerSchema([schema])).toMatchObject({ type: "object", required: ["value"], additionalProperties: false });
  expect(await judge(JSON.stringify({ value }), [schema])).toEqual({ output: value });
});

test("an answer must pass every schema that is owed", async () => {
  const schemas = [sum, z.object({ sum: z.number().positive() })];

  expect(await judge(`${FENCE}JSON\n{"sum":1}\n${FENCE}`, schemas)).toEqual({ output: { sum: 1 } });
  expect(await judge('{"sum":-1}', schemas)).toEqual({ problem: expect.stringContaining("sum") });
});

test.for([
  '<think>Is it {"sum":3}? No.</think>\n{"sum":4}',
  'Perhaps {"sum":3}.\n</think>\n\n{"sum":4}',
  `Use {braces:\n${FENCE}json\n{"sum":4}\n${FENCE}\nDone.`,
  `${FENCE}js\nadd(2, 2)\n${FENCE}\nSo:\n${FENCE}\n{"sum":4}\n${FENCE}`,
  'You said "add", and gave {"a":2}. The answer is {"sum":4}, I think.',
  'Here: {"note":"a } or \\" or </b>","sum":4}',
  '{"note":"</think>","sum":4}',
  '\uFEFF{"sum":4}\r\n',
  '{"sum":4}\n{"sum":4}',
])("the answer is found in %j", async (text) => {
  expect(await judge(text, [sum])).toEqual({ output: { sum: 4 } });
});

test.for([
  ["one", "it is not JSON"],
  ['<think>It may be {"sum":3}', "it is not JSON"],
  ['{"parts":[{"sum":3}],"sum":', "it is not JSON"],
  ['Not {"sum":3}, but {"sum":4}.', "it holds more than one answer"],
])("nothing is guessed from %j", async ([text, problem]) => {
  expect(await judge(text, [sum])).toEqual({ problem });
});

test("a number that would change is never rounded, and no draft is taken in its place", async () => {
  const text = 'Not {"sum":3}, but {"sum":9007199254740993}.';

  expect(await judge(text, [sum])).toEqual({ problem: expect.stringContaining("9007199254740993 at sum") });
  expect(valuesIn(text, sum)).toEqual([{ sum: 3 }, { sum: "9007199254740993" }]);
});

test("null stands for a field that is left out, unless the schema takes null", async () => {
  const item = z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("a"), note: z.string().optional() }),
    z.object({ kind: z.literal("b"), note: z.string().nullable() }),
  ]);
  const schema = z.object({ tags: z.array(z.string()).default([]), items: z.array(item), any: z.unknown() });
  const items = ["a", "b"].map((kind) => ({ kind, note: null }));

  expect(await judge(JSON.stringify({ tags: null, items, any: { kept: null } }), [schema])).toStrictEqual({
    output: { tags: [], items: [{ kind: "a" }, items[1]], any: { kept: null } },
  });
});

test("no transform is applied to the result of another", async () => {
  const cents = () => z.object({ sum: z.number().transform((usd) => usd * 100) });
  const numeric = z.object({ sum: z.string().transform(Number) });
  const shared = cents();

  for (const schemas of [
    [shared, shared],
    [cents(), cents()],
    [cents(), sum],
    [sum, cents()],
    [cents(), sum, cents()],
  ])
    expect(await judge('{"sum":5}', schemas)).toEqual({ output: { sum: 500 } });
  expect(await judge('{"sum":"5"}', [numeric, cents()])).toEqual({ output: { sum: 500 } });
});
