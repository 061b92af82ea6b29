import type { Agent, Budget } from "@purser/core";
import type { Crew } from "./crew.js";
import { inPool } from "./schedule.js";
import type { TaskResult } from "./types.js";

export interface Order {
  task: unknown;
  /** How many members answer it. */
  count: number;
  /** Called as each starts, so that the choice can go by who is busy then. */
  taker(position: number): Agent | Promise<Agent>;
  ended?(taker: Agent): void;
  /** Its results, as they come. Once all are in, its claims give way to the one that won. */
  results: TaskResult[];
}

interface FanOut {
  concurrency: number;
  share?: Budget;
  /** Called after each result. */
  progress(): Promise<void>;
}

export async function fanOut(crew: Crew, orders: Order[], { concurrency, share, progress }: FanOut): Promise<void> {
  const seats = orders.flatMap((order) => Array.from({ length: order.count }, (_, position) => ({ order, position })));
  await inPool(seats, concurrency, async ({ order, position }) => {
    const taker = await order.taker(position);
    // A sparse array: results keep the members' order, whoever finishes first.
    order.results[position] = await crew.attempt(taker, order.task, { share });
    order.ended?.(taker);
    if (order.results.flat().length === order.count) order.results = await crew.settle(order.results, order.task);
    await progress();
  });
}
