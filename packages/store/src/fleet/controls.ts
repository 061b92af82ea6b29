import { randomUUID } from "node:crypto";
import { PurserError } from "@purser/core";
import type { Capability } from "../agent/steps.js";
import { scanKeys } from "../connection/servers.js";
import type { Shard } from "../shard.js";
import type { Store } from "../store.js";
import { readRegistry } from "./registry.js";

/** What a kill switch covers: the whole fleet, or one role, tool or model. */
export interface SwitchScope {
  role?: string;
  tool?: string;
  model?: string;
}

/** The switch's key, without the fleet's prefix. */
export function switchName(scope: SwitchScope): string {
  const part = (["role", "tool", "model"] as const).find((name) => scope[name] !== undefined);
  return part ? `kill:${part}:${scope[part]}` : "kill";
}

/** `part` is absent for the whole fleet. A key that was set by hand, and that no worker obeys, gives `undefined`. */
export function parseSwitch(key: string): { part?: string; name: string } | undefined {
  const match = /^kill(?::(role|tool|model):(.+))?$/s.exec(key);
  return match ? { part: match[1], name: match[2] ?? "" } : undefined;
}

/** Refuses a role, tool or model that the fleet lacks. False if it cannot tell, as no worker has registered them. */
export async function checkNames(store: Store, scope: SwitchScope): Promise<boolean> {
  const registry = (await readRegistry(store))?.registry;
  if (!registry) return false;
  const known = { role: Object.keys(registry.roles), tool: registry.tools, model: registry.models };
  for (const part of ["role", "tool", "model"] as const) {
    const name = scope[part];
    if (name === undefined || known[part].includes(name)) continue;
    throw new PurserError(
      `unknown_${part}`,
      `The fleet "${store.fleet}" has no ${part} "${name}", so nothing was changed. Use one of: ${known[part].join(", ") || "(it has none)"}.`,
    );
  }
  return true;
}

/** `changed` is false if it was so already; `live` counts the runs that had not ended, on the shards that are up. */
export async function flipSwitch(
  store: Store,
  scope: SwitchScope,
  { on, terminate = false, by }: { on: boolean; terminate?: boolean; by?: string },
): Promise<{ changed: boolean; live: number }> {
  const args = { nonce: randomUUID(), switch: switchName(scope), on, terminate, by };
  async function flipCopy(shard: Shard): Promise<number> {
    if (shard.index === 0) return 0;
    const copy = { ...args, isCopy: true };
    // A copy that a failover loses is made again from shard 0, but the end of a run is not.
    if (terminate) return (await shard.commit("flip", copy, () => shard.finishDeferred())).live;
    const { live } = await shard.call("flip", copy);
    await shard.finishDeferred();
    return live;
  }
  let others: number[] = [];
  const { changed, live } = await store.home.commit("flip", args, async () => {
    [others] = await Promise.all([store.each(flipCopy), store.home.finishDeferred()]);
  });
  const [outage] = store.outages.values();
  if (terminate && outage) {
    const message = `The kill switch is on, but not every run was ended. ${outage.message} Do this again when it is back.`;
    throw new PurserError(outage.code, message);
  }
  return { changed, live: others.reduce((sum, count) => sum + count, live) };
}

/**
 * The names of the switches that are on, however they were set. Without `among`, it scans all the keys on shard 0's
 * node; a user who may not scan finds those for the names that workers registered.
 */
export async function listSwitches(store: Store, among?: SwitchScope[]): Promise<string[]> {
  const { redis, prefix } = store.home;
  if (among) {
    const areOn = await Promise.all(among.map((scope) => redis.exists(prefix + switchName(scope))));
    return among.filter((_, index) => areOn[index]).map(switchName);
  }
  const names = (await scanKeys(redis, `${prefix}kill*`))?.map((key) => key.slice(prefix.length));
  return (names ?? (await listSwitches(store, await registeredScopes(store)))).sort();
}

/** Who turned a switch on, and when. Neither is known of a key that was set by hand. */
export interface SwitchOrigin {
  by?: string;
  at?: number;
}

function originIn(stored: string | null): SwitchOrigin {
  try {
    const { by, at } = JSON.parse(stored ?? "");
    return { ...(typeof by === "string" && { by }), ...(at > 0 && at < 2 ** 42 && { at: Number(at) }) };
  } catch {
    return {};
  }
}

/** The same as `listSwitches`, with each one's origin. */
export async function readSwitches(store: Store, among?: SwitchScope[]): Promise<Map<string, SwitchOrigin>> {
  const { redis, prefix } = store.home;
  const names = await listSwitches(store, among);
  // Unlike GET, this does not fail on a key of another type.
  const stored = names.length > 0 ? await redis.mget(names.map((name) => prefix + name)) : [];
  return new Map(names.map((name, index) => [name, originIn(stored[index] ?? null)]));
}

async function registeredScopes(store: Store): Promise<SwitchScope[]> {
  const { roles = {}, tools = [], models = [] } = (await readRegistry(store))?.registry ?? {};
  return [
    {},
    ...Object.keys(roles).map((role) => ({ role })),
    ...tools.map((tool) => ({ tool })),
    ...models.map((model) => ({ model })),
  ];
}

export interface Breaker extends Capability {
  role: string;
  /** Whose calls it holds back. With neither of these, those of runs that have no tenant. */
  tenant?: string;
  isShared?: true;
  /** In a row. */
  failures: number;
  state: "closed" | "open" | "half_open";
  openUntil?: number;
}

/** The same names as in breakers.lua. */
export function breakerName({ role, kind, name, tenant, isShared }: Omit<Breaker, "failures" | "state">): string {
  return `${role} ${kind} ${name}${isShared ? " shared" : tenant ? ` tenant ${tenant}` : ""}`;
}

export function isWithin({ role, kind, name }: Breaker, part: SwitchScope): boolean {
  const isAnyCapability = part.tool === undefined && part.model === undefined;
  return (part.role ?? role) === role && (isAnyCapability || part[kind] === name);
}

const SEVERITY: Breaker["state"][] = ["closed", "half_open", "open"];

/** Those whose last call failed. All others are closed. Each shard has its own, and the worst of a name stands for all. */
export async function listBreakers(store: Store): Promise<Breaker[]> {
  const all = (await store.each((shard) => shard.call("listBreakers", {}))).flat();
  all.sort(
    (one, other) => SEVERITY.indexOf(one.state) - SEVERITY.indexOf(other.state) || one.failures - other.failures,
  );
  const breakers = [...new Map(all.map((breaker) => [breakerName(breaker), breaker])).values()];
  return breakers.sort((one, other) => breakerName(one).localeCompare(breakerName(other)));
}

export async function resetBreakers(store: Store, breakers: Breaker[]): Promise<void> {
  // A shared breaker that is closed is not listed, but has counted the same failures.
  const names = breakers.flatMap((breaker) => [breakerName(breaker), breakerName({ ...breaker, isShared: true })]);
  await store.each((shard) => shard.commit("resetBreakers", { names }));
}

/** Passes a provider's request for a pause from the shard that met it to the others. */
export async function spreadPause(store: Store, from: Shard, model: string, ms: number | undefined): Promise<void> {
  if (store.count > 1) await store.each(async (shard) => shard !== from && shard.call("pauseModel", { model, ms }));
}
