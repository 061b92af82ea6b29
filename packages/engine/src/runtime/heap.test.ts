import { expect, test } from "vitest";
import { lastingHeapBytes } from "./heap.js";

const MIB = 2 ** 20;

// Each whole is what Node 24 reports with those flags.
test.each([
  ["", 4_288, 4_288],
  ["--max-old-space-size=128", 320, 128],
  ["--max-old-space-size=64 --enable-source-maps --max_old_space_size=128", 320, 128],
  ["--max-semi-space-size=100", 4_480, 4_096],
  ["--max-old-space-size=128 --max-semi-space-size=100", 512, 128],
  ["--max-old-space-size-percentage=1 --max-old-space-size=128", 432, 240],
])("with the flags '%s' and a whole heap of %i MiB, lasting objects have %i", (flags, whole, lasting) => {
  expect(lastingHeapBytes(flags, whole * MIB, 24_000 * MIB) / MIB).toBeCloseTo(lasting);
});
