import { type Agent, accessOf, digest, type Fleet, factsOf, isFile, reachOf, settingsOf } from "@purser/core";
import { MAX_EMBEDDED_BYTES } from "@purser/memory";
import type { Scope } from "../runtime/scope.js";

/** A task, as a cache knows it. */
export interface Request {
  id: string;
  /** A hash of all that an earlier request must share with it exactly. */
  setting: string;
  /** What may differ. Absent if only the same input will do. */
  text?: string;
}

const codes = new WeakMap<Fleet, Map<Agent, string>>();

/** A hash of all in the fleet's definition that an answer of this role can depend on. Code may call any of the models. */
export function codeOf(fleet: Fleet, first: Agent): string {
  const known = codes.get(fleet) ?? new Map<Agent, string>();
  codes.set(fleet, known);
  if (known.has(first)) return known.get(first) as string;
  const agents = reachOf(fleet.agents, first).map((agent) => [
    [agent.role, agent.description, agent.model, agent.instructions, agent.run].map(String),
    settingsOf(agent),
    [agent.input, agent.output].map((schema) => factsOf(schema).schema),
    agent.tools.map(({ name, description, input, run }) => [name, description, factsOf(input).schema, String(run)]),
  ]);
  const models = Object.entries(fleet.models)
    .map(([name, entry]) => [name, entry.model.provider, entry.model.modelId, settingsOf(entry)])
    .sort();
  const { embedder, same, ttlMs, maxError, allowReads } = first.reuse ?? {};
  known.set(
    first,
    digest([fleet.version, fleet.deniedTools, agents, models, embedder, String(same), ttlMs, maxError, allowReads]),
  );
  return known.get(first) as string;
}

/** A text with no space in it is a name, a code or an id. One that is nearly the same stands for something else. */
const isProse = (text: string): boolean => /\S\s+\S|[^\p{ASCII}]/u.test(text);

/** Takes the prose out of a value, into `texts`. What is left must match exactly. */
function frameOf(value: unknown, texts: string[]): unknown {
  if (typeof value === "string") return isProse(value) ? texts.push(value) && null : value;
  if (typeof value !== "object" || value === null || isFile(value)) return [value];
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  if (!Array.isArray(value)) fields.sort(([one], [other]) => (one < other ? -1 : 1));
  return fields.map(([name, field]) => [name, frameOf(field, texts)]);
}

/** An answer that could draw on a tenant's own data stays with that tenant, whatever the cache's scope. */
function seesTenant(agent: Agent, isFirst: boolean): boolean {
  const shared = accessOf(agent).read.flatMap(({ scope, recall }) => (scope === "fleet" ? recall : []));
  // What the first one's function wrote is compared by itself.
  const hasOwnPrompt = !isFirst && typeof agent.instructions === "function";
  return (
    hasOwnPrompt ||
    /\btenant\b/.test(String(agent.run)) ||
    agent.tools.some(({ name }) => !shared.some((tool) => tool.name === name))
  );
}

/** `instructions` is what the agent's function wrote for this task. */
export function requestOf({ fleet, agent, instance, task }: Scope, instructions: string | undefined): Request {
  const texts = typeof task.input === "string" ? [task.input] : [];
  const frame = texts.length > 0 ? null : frameOf(task.input, texts);
  const isTenants = reachOf(fleet.agents, agent).some((one) => seesTenant(one, one === agent));
  const setting = digest([instance.context, isTenants && instance.tenant, task.files, instructions, frame]);
  const text = texts.join("\n");
  // A model would read only the start of a longer one, and find two that differ later on the same.
  const isEmbeddable = text.trim() !== "" && Buffer.byteLength(text) <= MAX_EMBEDDED_BYTES;
  return { id: digest([setting, texts]), setting, text: isEmbeddable ? text : undefined };
}
