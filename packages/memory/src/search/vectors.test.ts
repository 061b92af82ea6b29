import { expect, test } from "vitest";
import { encodeVector, Vectors } from "./vectors.js";

/** All on one side of zero, where plain signs would tell nothing. */
const vectorOf = (number, noise = 0) =>
  encodeVector(
    Array.from(
      { length: 96 },
      (_, index) => 2 + Math.sin((number + 1) * (index + 1) ** 1.5) + noise * Math.cos(index ** 2),
    ),
  );

test("among many vectors the nearest is found, also after others have been deleted or replaced", () => {
  const vectors = new Vectors();
  for (let number = 0; number < 20_000; number++) vectors.set(number, vectorOf(number));
  for (let number = 0; number < 20_000; number += 3) vectors.delete(number);
  vectors.set(1, vectorOf(50_000));

  const sought = [2, 4_001, 10_000, 19_997, 19_999];
  expect(sought.map((number) => vectors.nearest(vectorOf(number, 0.3), 1)[0].id)).toEqual(sought);
  expect(vectors.nearest(vectorOf(50_000), 1)).toMatchObject([{ id: 1, similarity: expect.closeTo(1) }]);
  expect(vectors.nearest(vectorOf(3), 5).filter(({ id }) => id % 3 === 0)).toEqual([]);
});
