import { PurserError } from "../errors.js";
import { factsOf } from "../schemas/describe.js";
import { type Agent, roleOf } from "./agent.js";
import type { ReuseOptions } from "./reuse.js";

/** The agent, and all that its task can lead to. */
export function reachOf(agents: readonly Agent[], first: Agent): Agent[] {
  const reached = new Set([first]);
  for (const { delegates, handoffs } of reached) {
    const roles = [...delegates, ...handoffs].map(roleOf);
    for (const other of agents) if (roles.includes(other.role)) reached.add(other);
  }
  return [...reached];
}

function objectionTo(agents: readonly Agent[], agent: Agent, { allowReads, same }: ReuseOptions): string | undefined {
  const tools = reachOf(agents, agent).flatMap(({ role, tools }) =>
    tools.map((tool) => ({ ...tool, place: `"${tool.name}"${role === agent.role ? "" : ` in "${role}"`}` })),
  );
  const acting = tools.find(({ effect, access }) => effect !== "read" || access?.includes("external-effect"));
  if (acting)
    return `it can reach ${acting.place}, whose effect a reused answer would skip. Reuse a role that only reads; a tool with no effect should say \`effect: "read"\``;
  if (tools[0] && !allowReads)
    return `it reads through ${tools[0].place}, so a reused answer may be stale. If \`ttlMs\` is short enough for that, set \`allowReads: true\``;
  if (agent.handoffs.length > 0) return "it may hand its task on, and so give no answer to keep. Use delegates";
  const isText = agent.output ? isFreeText(factsOf(agent.output, "output").schema) : !agent.run;
  if (isText && !same)
    return "it answers in text, which is seldom worded the same twice. Give it `same`, or an `output` schema";
  return undefined;
}

const isFreeText = (schema: { type?: unknown; enum?: unknown; const?: unknown } = {}): boolean =>
  schema.type === "string" && schema.enum === undefined && schema.const === undefined;

export function checkReuse(agents: readonly Agent[], agent: Agent): void {
  const objection = agent.reuse && objectionTo(agents, agent, agent.reuse);
  if (objection) throw new PurserError("invalid_definition", `Agent "${agent.role}" has \`reuse\`, but ${objection}.`);
}
