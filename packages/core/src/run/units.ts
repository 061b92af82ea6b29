export const DIMENSIONS = ["tokens", "usd", "toolCalls"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export const NANO_PER_USD = 1e9;

export function toUserUnit(dimension: Dimension, amount: number): number {
  return dimension === "usd" ? amount / NANO_PER_USD : amount;
}

export function byDimension<T>(valueFor: (dimension: Dimension) => T): Record<Dimension, T> {
  return { tokens: valueFor("tokens"), usd: valueFor("usd"), toolCalls: valueFor("toolCalls") };
}
