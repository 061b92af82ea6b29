import type { Standing } from "@purser/core";
import type { Store } from "../store.js";

/** Agents are roles, and conclusions are hashes, so a case holds nothing that was said and can outlive its run. */
export interface LabelledCase {
  claims: { agent: string; conclusion: string; confidence?: number }[];
  truth: string;
}

/** The latest cases, if there has been one since the standing was fitted. `count` is how many there have ever been. */
export async function readNewHistory({
  redis,
  prefix,
}: Store): Promise<{ history: LabelledCase[]; count: number } | undefined> {
  const [count, fitted] = await redis.hmget(`${prefix}standing`, "cases", "fitted");
  if (count === fitted) return undefined;
  const lists = await Promise.all(
    ["verdict", "acceptance"].map((topic) => redis.lrange(`${prefix}cases:${topic}`, 0, -1)),
  );
  return { history: lists.flat().map((text) => JSON.parse(text)), count: Number(count) };
}

export function writeStanding(store: Store, standing: Standing, cases: number): Promise<void> {
  return store.call("writeStanding", { standing: JSON.stringify(standing), cases });
}
