import {
  type Amounts,
  digest,
  type Fleet,
  type JsonSchema,
  type Limits,
  PurserError,
  type ScopeKind,
  settingsOf,
  type TenantCaps,
  toAmounts,
} from "@purser/core";
import { shareSecret } from "../sealing/secret.js";
import { mirror } from "../shards/mirror.js";
import type { Store } from "../store.js";
import { givenSchedule } from "./schedules.js";

export interface RoleEntry {
  description?: string;
  /** Only what is certain to be refused: the worker's own schema has the last word. */
  input?: JsonSchema;
  /** The input as it is described to a person, where that says more than `input`. It checks nothing. */
  form?: JsonSchema;
  needsInput?: boolean;
}

export interface MemoryListing {
  scope: ScopeKind;
  description?: string;
  ttlMs?: number;
  /** As loose as a role's `input`. */
  schema?: JsonSchema;
}

/** What only the fleet's code can tell. */
export type Described = Pick<Registry, "roles" | "memories">;

/** What other processes need to know of a fleet, so that only workers load its code. */
export interface Registry {
  version: string;
  limits: Limits;
  roles: Record<string, RoleEntry>;
  tools: string[];
  /** Those of the tools that every role has as `read`. */
  reads?: string[];
  models: string[];
  memories?: Record<string, MemoryListing>;
  /** Its workers refuse content that is not sealed. */
  isSealed?: true;
  /** A hash of the fleet's version, prompts, models and the source of its handlers and tools. */
  code?: string;
}

export interface Registered {
  registry: Registry;
  digest: string;
}

export interface StoredCaps {
  day: Amounts;
  month: Amounts;
  runs?: number;
}

/** What scripts need to know of a fleet. */
export interface Policy extends Pick<Fleet, "retentionMs" | "threadRetentionMs" | "hotMs"> {
  limits: Omit<Limits, "runBudget">;
  runBudget: Amounts;
  caps?: { fleet: StoredCaps; eachTenant: StoredCaps };
  /** For messages. */
  roleNames: string;
  roles: Record<string, { reservePerMillion: number; priority: number }>;
}

function storedCaps({ day = {}, month = {}, runs }: TenantCaps = {}): StoredCaps {
  return { day: toAmounts(day, "A cap"), month: toAmounts(month, "A cap"), runs };
}

export function codeOf({ version, agents, models }: Fleet): string {
  const ofAgents = agents.map((agent) => [
    [agent.role, agent.model, agent.instructions, agent.run].map(String),
    settingsOf(agent),
    agent.tools.map(({ name, description, run }) => [name, description, String(run)]),
  ]);
  const ofModels = Object.entries(models).map(([name, entry]) => [name, entry.model.modelId, settingsOf(entry)]);
  return digest([version, ofAgents, ofModels]);
}

/** A worker does not wait for replicas, or it could not start while one is down. */
export async function register(
  store: Store,
  fleet: Fleet,
  described: Described,
  {
    send = "call",
    ...from
  }: { send?: "call" | "commit"; worker?: string; isOneOff?: boolean; isPrivate?: boolean } = {},
): Promise<void> {
  const { version, limits, retentionMs, threadRetentionMs, hotMs, agents, caps } = fleet;
  const tools = [...new Set(agents.flatMap((agent) => agent.tools.map(({ name }) => name)))];
  const acting = new Set(
    agents.flatMap((agent) => agent.tools.flatMap(({ name, effect }) => (effect === "read" ? [] : name))),
  );
  const reads = tools.filter((name) => !acting.has(name));
  const registry: Registry = {
    version,
    limits,
    ...described,
    tools,
    reads,
    models: Object.keys(fleet.models),
    code: codeOf(fleet),
    isSealed: !store.keys.acceptsPlain || undefined,
  };
  const { runBudget, ...otherLimits } = limits;
  const policy: Policy = {
    limits: otherLimits,
    runBudget: toAmounts(runBudget, "limits.runBudget"),
    retentionMs,
    threadRetentionMs,
    hotMs,
    caps:
      Object.keys(caps).length > 0
        ? { fleet: storedCaps(caps.fleet), eachTenant: storedCaps(caps.eachTenant) }
        : undefined,
    roleNames: agents.map(({ role }) => role).join(", "),
    roles: Object.fromEntries(
      agents.map(({ role, reserve, priority }) => [role, { reservePerMillion: Math.round(reserve * 1e6), priority }]),
    ),
  };
  const tenants = Object.entries(caps.tenants ?? {}).map(([tenant, own]) => ({
    tenant,
    caps: storedCaps({ ...caps.eachTenant, ...own }),
  }));
  // Redis may have been emptied since this process began.
  await shareSecret(store.home, "writer");
  await store.home[send]("register", {
    policy,
    tenants,
    registry: JSON.stringify(registry),
    digest: digest(registry),
    schedules: Object.entries(fleet.schedules).map(([name, schedule]) => givenSchedule(name, schedule)),
    webhooks: JSON.stringify(fleet.webhooks),
    release: digest([registry, fleet.schedules]),
    leaseMs: fleet.leaseMs,
    ...from,
  });
  await store.each((shard) => mirror(store, shard));
}

/** `undefined` until a worker has started. */
export async function readRegistry(store: Store): Promise<Registered | undefined> {
  if (store.keys.isTentative) await shareSecret(store.home, "reader");
  return store.home.call("readRegistry", {});
}

/** Whether the registration is a deployment's, which commands that stop with their own runs leave alone. */
export async function isRegisteredByDeploy({ home }: Store): Promise<boolean> {
  return (await home.read(home.redis.hget(`${home.prefix}meta`, "deployed"))) === "1";
}

/** For a client that is about to write. It may not store content unsealed where the workers would take it for a forgery. */
export async function requireKeys(
  { fleet, keys, home }: Store,
  registered: Pick<Registered, "registry"> | undefined,
): Promise<void> {
  if (keys.isTentative) await shareSecret(home, "writer");
  if (!registered?.registry.isSealed || keys.seals) return;
  throw new PurserError(
    "unknown_key",
    `The fleet "${fleet}" takes only sealed content. Set PURSER_KEYS as its workers have it.`,
  );
}
