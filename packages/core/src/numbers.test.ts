import fc from "fast-check";
import { expect, test } from "vitest";
import { numberProblemIn, parseExactly, quoteNumbers } from "./numbers.js";

const ID = "1234567890123456789";

test.for([
  ...["0.1", "1.0", "1e3", "1.10", "-0", "0e999", "1E+308", "5e-324", "9007199254740992", "-9007199254740991"],
  ...["1000000000000000000000000", "0.10000000000000000000000000", "0.000000000000000000000000012"],
  // Prints of doubles: the shortest, C's %.17g and %.16g, Java's least, and a tie that C rounds down.
  ...["0.30000000000000004", "0.10000000000000001", "9.300000000000001", "9.9999999999999992e+22", "4.9E-324"],
  "562949953421312.12",
])("%s is read", (text) => {
  expect(parseExactly(`[${text}]`, "bad", "It")).toEqual([Number(text)]);
  expect(quoteNumbers(text)).toBe(text);
});

test.for([
  ...[ID, `-${ID}`, "9007199254740993", "9007199254740993.0", "1.234567890123456789e18"],
  // A double holds 2^56, but prints it with other digits.
  "72057594037927936",
  ...["1e999", "-1e999", "1e-999", "3e-324", `1e${"9".repeat(30)}`],
  ...["1234567890123.123456789012", "0.1000000000000000055511151", "99999999999999.99", "1.00000000000000001"],
])("%s is refused by name, or kept as a string", (text) => {
  const message = `It cannot be used: the number ${text} at n would be read as ${Number(text)}; put it in quotes`;
  expect(() => parseExactly(`{"n":${text}}`, "bad", "It")).toThrow(
    expect.objectContaining({ code: "bad", message: expect.stringContaining(message) }),
  );
  expect(JSON.parse(quoteNumbers(`{"n":${text}}`))).toEqual({ n: text });
});

test("whatever JavaScript writes is read, as is any double in 17 digits", () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.double({ noNaN: true, noDefaultInfinity: true }), (value, double) => {
      expect(numberProblemIn(`[${JSON.stringify(value)},${double},${double.toExponential(16)}]`)).toBeUndefined();
    }),
    { numRuns: 2_000 },
  );
});

test("a whole number comes out with its own digits, whatever surrounds it", () => {
  fc.assert(
    fc.property(fc.bigInt(-(10n ** 20n), 10n ** 20n), fc.json(), fc.string(), (id, other, key) => {
      const [before, object] = JSON.parse(quoteNumbers(`[${other},{${JSON.stringify(key)}:${id}}]`));
      expect([before, String(Object.values(object)[0])]).toEqual([JSON.parse(other), String(id)]);
    }),
    { numRuns: 2_000 },
  );
});

test.for([
  [ID, `${ID} would`],
  [`{"a":[{},"x",{"b":[], "c" : ${ID}}]}`, " at a[2].c would"],
  [`[[1,2],{"a,\\"b\\\\":${ID}}]`, ' at [1]["a,\\"b\\\\"] would'],
])("the place of the number in %s is given", ([json, place]) => {
  expect(numberProblemIn(json)).toContain(place);
});

test("strings, other keys and text that is not JSON are left alone", () => {
  for (const text of [`{"${ID}":"\\" ${ID}"}`, `{${ID}:1}`, `[0${ID}]`]) expect(quoteNumbers(text)).toBe(text);
  const around = (inner: string): string =>
    `[{"a":${ID},"in":{"in":1,"x":[${inner}]},"b":${ID}},{"in":${inner}},${ID}]`;
  expect(quoteNumbers(around(ID), { under: ["in"] })).toBe(around(`"${ID}"`));
});

test("depth and length overflow nothing, and the message stays short", () => {
  const deep = `${"[".repeat(200_000)}${"7".repeat(1e6)}${"]".repeat(200_000)}`;
  expect(numberProblemIn(deep)).toMatch(/^the number 7{80}… at .{80}… would be read as Infinity/);
  expect(quoteNumbers(deep)).toHaveLength(deep.length + 2);
});
