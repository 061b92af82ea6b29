import { hash } from "node:crypto";

/** Numbers from 0 up to 1, always the same for one seed. It is Mulberry32. */
export function seeded(seed: string): () => number {
  let state = hash("sha256", seed, "buffer").readInt32BE();
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

export const quantile = (values: number[], share: number): number =>
  values.toSorted((one, other) => one - other)[Math.ceil(share * values.length) - 1];

export const percent = (share: number, digits = 1): string => `${(100 * share).toFixed(digits)}%`;

export const printRow = (...cells: unknown[]): void => console.log(`| ${cells.join(" | ")} |`);

export function printHead(title: string, ...columns: string[]): void {
  console.log(`\n${title}\n`);
  printRow(...columns);
  printRow(...columns.map(() => "---"));
}
