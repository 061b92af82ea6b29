import { expect, test } from "vitest";
import type { Agent } from "./agent.js";
import { defineAgent } from "./define-agent.js";
import { defineFleet } from "./fleet.js";

const agent = (role: string, settings = {}): Agent => defineAgent({ role, run: () => null, ...settings });
const rolesOf = (...agents: Agent[]): string[] => defineFleet({ name: "test", agents }).agents.map(({ role }) => role);

const PLACES = Object.entries({
  delegates: (other) => ({ delegates: [other] }),
  handoffs: (other) => ({ handoffs: [other] }),
  recipients: (other) => ({ recipients: [other] }),
  "contracts.lead.reassign": (other) => ({ delegates: ["lead"], contracts: { lead: { reassign: [other] } } }),
  "contracts.lead.acceptance": (other) => ({
    delegates: ["lead"],
    contracts: { lead: { acceptance: [{ name: "sound", by: other }] } },
  }),
});

test.for(PLACES)("an agent that is defined in %s joins the fleet, with those that it defines", ([, naming]) => {
  const helper = agent("helper", { delegates: [agent("clerk")] });

  expect(rolesOf(agent("lead", naming(helper)))).toEqual(["lead", "helper", "clerk"]);
});

test.for(PLACES)("a second definition of a role in %s is refused, with both places", ([option, naming]) => {
  expect(() =>
    rolesOf(agent("boss", { delegates: [agent("helper")] }), agent("lead", naming(agent("helper")))),
  ).toThrow(`one in the \`delegates\` of "boss", and one in the \`${option}\` of "lead"`);
});

test.for(PLACES)("a listed agent replaces a definition of its role in %s", ([, naming]) => {
  const listed = [agent("lead", naming(agent("helper"))), agent("helper", { description: "The listed one." })];

  expect(defineFleet({ name: "test", agents: listed }).agents).toMatchObject([
    { role: "lead" },
    { description: "The listed one." },
  ]);
});

test("an agent that is reached twice, in a cycle or as well as listed, is there once, and the listed come first", () => {
  const clerk = agent("clerk");
  const [left, right] = [agent("left", { delegates: [clerk] }), agent("right", { delegates: [clerk, "left"] })];
  const lead = agent("lead", { delegates: [left, right] });
  clerk.handoffs = [lead, clerk];

  expect(rolesOf(lead, right)).toEqual(["lead", "right", "left", "clerk"]);
});
