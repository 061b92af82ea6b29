import { z } from "zod";
import { parse } from "../values/validate.js";
import { byDimension, DIMENSIONS, type Dimension, NANO_PER_USD, toUserUnit } from "./units.js";

export { byDimension, DIMENSIONS, type Dimension, toUserUnit };

/** Limits as users write them, with `usd` in dollars. */
export interface Budget {
  tokens?: number;
  usd?: number;
  toolCalls?: number;
}

/** What one call of a tool or a step costs, with `usd` in dollars. */
export type Cost = Pick<Budget, "usd" | "tokens">;

/** Amounts as they are stored: safe integers, with `usd` in nano-dollars. An absent dimension is not named. */
export type Amounts = Partial<Record<Dimension, number>>;

/** `spent` and `held` include descendants. `limit` and `remaining` are null where there is no limit. */
export interface Balance {
  limit: number | null;
  spent: number;
  /** The part of `spent` that no provider or tool confirmed: a bound on what interrupted calls can have cost. */
  estimated: number;
  held: number;
  remaining: number | null;
}

export type Balances = Record<Dimension, Balance>;

/** The most dollars whose nano-dollars are a safe integer, rounded down. */
const MAX_USD = 9_000_000;

const count = z.int({ error: "expected a whole number, 0 or more" }).nonnegative();
export const budgetSchema = z.strictObject({
  tokens: count.optional(),
  usd: z
    .number({ error: `expected dollars from 0 to ${MAX_USD}` })
    .nonnegative()
    .max(MAX_USD)
    .optional(),
  toolCalls: count.optional(),
});

export const costSchema = budgetSchema.omit({ toolCalls: true });

export function toAmounts(budget: Budget, subject: string): Amounts {
  const { usd, ...counts } = parse(budgetSchema, budget, "invalid_budget", subject);
  // Fifteen digits drop the binary fraction's noise, which would otherwise round $0.07 up by a nano-dollar.
  return { ...counts, usd: usd === undefined ? undefined : Math.ceil(Number((usd * NANO_PER_USD).toPrecision(15))) };
}

export type StoredBalances = Record<Exclude<keyof Balance, "estimated">, Amounts> & { estimated?: Amounts };

export function toBalances({ limit, spent, estimated = {}, held, remaining }: StoredBalances): Balances {
  return byDimension((dimension) => {
    const read = ({ [dimension]: amount }: Amounts): number | null =>
      amount === undefined ? null : toUserUnit(dimension, amount);
    return {
      limit: read(limit),
      spent: read(spent) ?? 0,
      estimated: read(estimated) ?? 0,
      held: read(held) ?? 0,
      remaining: read(remaining),
    };
  });
}
