import { randomUUID } from "node:crypto";
import { PurserError } from "@purser/core";
import type { Capability } from "../agent/steps.js";
import { scanKeys } from "../connection/servers.js";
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

/** `changed` is false if it was so already; `live` counts the runs that had not ended. */
export async function flipSwitch(
  store: Store,
  scope: SwitchScope,
  { on, terminate = false }: { on: boolean; terminate?: boolean },
): Promise<{ changed: boolean; live: number }> {
  const args = { nonce: randomUUID(), switch: switchName(scope), on, terminate };
  return store.commit("flip", args, () => store.finishDeferred());
}

/**
 * The names of the switches that are on, however they were set. Without `among`, it scans all the keys on the fleet's
 * node; a user who may not scan finds those for the names that workers registered.
 */
export async function listSwitches(store: Store, among?: SwitchScope[]): Promise<string[]> {
  if (among) {
    const areOn = await Promise.all(among.map((scope) => store.redis.exists(store.prefix + switchName(scope))));
    return among.filter((_, index) => areOn[index]).map(switchName);
  }
  const keys = await scanKeys(store.redis, `${store.prefix}kill*`);
  const names = keys?.map((key) => key.slice(store.prefix.length));
  return (names ?? (await listSwitches(store, await registeredScopes(store)))).sort();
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

/** Those whose last call failed. All others are closed. */
export async function listBreakers(store: Store): Promise<Breaker[]> {
  const breakers = await store.call("listBreakers", {});
  return breakers.sort((one, other) => breakerName(one).localeCompare(breakerName(other)));
}

export async function resetBreakers(store: Store, breakers: Breaker[]): Promise<void> {
  // A shared breaker that is closed is not listed, but has counted the same failures.
  const names = breakers.flatMap((breaker) => [breakerName(breaker), breakerName({ ...breaker, isShared: true })]);
  await store.commit("resetBreakers", { names });
}
