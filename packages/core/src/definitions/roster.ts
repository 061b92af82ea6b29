import { PurserError } from "../errors.js";
import { isByAgent } from "../run/contract.js";
import type { Agent, AgentReference } from "./agent.js";

/** Every place where one agent can name others, by the option's path. */
function referencesOf({
  delegates,
  handoffs,
  recipients = [],
  contracts = {},
}: Agent): [string, readonly AgentReference[]][] {
  const inContracts = Object.entries(contracts).flatMap(
    ([role, { acceptance = [], reassign = [] }]): [string, readonly AgentReference[]][] => [
      [`contracts.${role}.acceptance`, acceptance.filter(isByAgent).map(({ by }) => by)],
      [`contracts.${role}.reassign`, reassign],
    ],
  );
  return [...Object.entries({ delegates, handoffs, recipients }), ...inContracts];
}

/** The listed agents in their order, and then every agent whose definition they lead to. A listed one stands for its role everywhere. */
export function gatherAgents(listed: readonly Agent[]): Agent[] {
  const found = new Map<string, { agent: Agent; place: string }>();
  const add = (agent: Agent, place: string): void => {
    const first = found.get(agent.role);
    if (!first) return void found.set(agent.role, { agent, place });
    throw new PurserError(
      "invalid_definition",
      `Two agents have the role "${agent.role}": one in ${first.place}, and one in ${place}. ` +
        "Rename one of them, or list only the one that you mean in the fleet's `agents`.",
    );
  };
  for (const [index, agent] of listed.entries()) add(agent, `the fleet's \`agents[${index}]\``);
  const listedRoles = new Set(found.keys());
  // A Map's iterator also visits what is added meanwhile, and each role is added once, so a cycle ends.
  for (const { agent } of found.values()) {
    for (const [option, others] of referencesOf(agent)) {
      for (const other of others) {
        if (typeof other === "string" || listedRoles.has(other.role) || found.get(other.role)?.agent === other)
          continue;
        add(other, `the \`${option}\` of "${agent.role}"`);
      }
    }
  }
  return [...found.values()].map(({ agent }) => agent);
}
