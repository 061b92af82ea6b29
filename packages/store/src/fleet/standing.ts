import type { Standing } from "@purser/core";
import type { Store } from "../store.js";

/** Agents are roles, and conclusions are hashes, so a case holds nothing that was said and can outlive its run. */
export interface LabelledCase {
  claims: { agent: string; conclusion: string; confidence?: number }[];
  truth: string;
  /** A hash that is the same when the same thing is asked again. */
  question?: string;
}

/** Each shard's latest cases, if any has a standing that was fitted to fewer. `count` is how many there have ever been. */
export async function readNewHistory(store: Store): Promise<{ history: LabelledCase[]; count: number } | undefined> {
  const states = await store.each(({ redis, prefix }) => redis.hmget(`${prefix}standing`, "cases", "fitted"));
  const count = states.reduce((sum, [cases]) => sum + Number(cases), 0);
  if (states.every(([, fitted]) => Number(fitted) >= count)) return undefined;
  const lists = await store.each(({ redis, prefix }) =>
    Promise.all(["verdict", "acceptance"].map((topic) => redis.lrange(`${prefix}cases:${topic}`, 0, -1))),
  );
  return { history: lists.flat(2).map((text) => JSON.parse(text)), count };
}

export async function writeStanding(store: Store, standing: Standing, cases: number): Promise<void> {
  await store.each((shard) => shard.call("writeStanding", { standing: JSON.stringify(standing), cases }));
}

/** Every shard has a copy of the whole fleet's. */
export async function readStanding({ home }: Store): Promise<Standing> {
  const json = await home.read(home.redis.hget(`${home.prefix}standing`, "json"));
  return json ? JSON.parse(json) : { agents: {} };
}
