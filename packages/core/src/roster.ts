import { type Agent, type AgentReference, roleOf } from "./agent.js";
import { type DelegateOptions, isByAgent } from "./contract.js";
import { PurserError } from "./errors.js";

type Replace = (reference: AgentReference, option: string) => AgentReference;

function mapContract(contract: DelegateOptions, option: string, replace: Replace): DelegateOptions {
  const acceptance = contract.acceptance?.map((check) =>
    isByAgent(check) ? { ...check, by: replace(check.by, `${option}.acceptance`) } : check,
  );
  const reassign = contract.reassign?.map((reference) => replace(reference, `${option}.reassign`));
  return { ...contract, ...(acceptance && { acceptance }), ...(reassign && { reassign }) };
}

/** Visits every place where one agent can name another. */
function mapReferences(agent: Agent, replace: Replace): Agent {
  const { delegates, handoffs, recipients, contracts } = agent;
  const mapList = (list: readonly AgentReference[], option: string): AgentReference[] =>
    list.map((reference) => replace(reference, option));
  const mapEntry = ([role, contract]: [string, DelegateOptions]): [string, DelegateOptions] => [
    role,
    mapContract(contract, `contracts.${role}`, replace),
  ];
  return {
    ...agent,
    delegates: mapList(delegates, "delegates"),
    handoffs: mapList(handoffs, "handoffs"),
    ...(recipients && { recipients: mapList(recipients, "recipients") }),
    ...(contracts && { contracts: Object.fromEntries(Object.entries(contracts).map(mapEntry)) }),
  };
}

/** A copy that names other agents only by role, and so brings none of them into a fleet. */
export function namingByRole(agent: Agent): Agent {
  return mapReferences(agent, roleOf);
}

/** The listed agents in their order, and then every agent whose definition they lead to. */
export function gatherAgents(listed: readonly Agent[]): Agent[] {
  const found = new Map<string, { agent: Agent; place: string }>();
  const add = (agent: Agent, place: string): void => {
    const first = found.get(agent.role);
    if (!first) return void found.set(agent.role, { agent, place });
    throw new PurserError(
      "invalid_definition",
      `Two agents have the role "${agent.role}": one in ${first.place}, and one in ${place}. ` +
        "Rename one of them, or define it once and give only its role's name in the other place.",
    );
  };
  for (const [index, agent] of listed.entries()) add(agent, `the fleet's \`agents[${index}]\``);
  // A Map's iterator also visits what is added meanwhile, and each role is added once, so a cycle ends.
  for (const { agent } of found.values()) {
    mapReferences(agent, (other, option) => {
      const isNew = typeof other !== "string" && found.get(other.role)?.agent !== other;
      if (isNew) add(other, `the \`${option}\` of "${agent.role}"`);
      return other;
    });
  }
  return [...found.values()].map(({ agent }) => agent);
}
