import { expect, test } from "vitest";
import { defineAgent } from "./define-agent.js";
import { defineFleet, type FleetOptions } from "./fleet.js";
import { defineTool } from "./tool.js";

const run = (): null => null;
const reader = defineAgent({ role: "reader", run });
const model = { specificationVersion: "v3", provider: "test", modelId: "test", doStream: async () => ({}) } as const;
const fleetOf = (options: Partial<FleetOptions>) =>
  defineFleet({ name: "test", agents: [reader], models: { small: { model } }, ...options });
const withLead = (settings: object) => fleetOf({ agents: [reader, defineAgent({ role: "lead", ...settings })] });

test("a tool is unsafe unless it says otherwise", () => {
  expect(defineTool({ name: "send", run }).effect).toBe("unsafe");
});

test("limits that are left out keep their defaults, and a fleet can be defined again from itself", () => {
  const fleet = fleetOf({ limits: { rounds: 3 } });

  expect(fleet.limits).toMatchObject({ rounds: 3, delegationDepth: 5 });
  expect(defineFleet(fleet)).toEqual(fleet);
});

test.for<[string, () => unknown, RegExp]>([
  ["a retry of an unsafe tool", () => defineTool({ name: "send", retry: { attempts: 2 }, run }), /repeat an unsafe/],
  ["a timeout that Node cannot time", () => defineTool({ name: "send", timeoutMs: 2 ** 31, run }), /timeoutMs/],
  ["an agent with no handler and no model", () => withLead({}), /needs a `run` function, or a `model`/],
  ["a misspelt setting", () => withLead({ run, delegate: [reader] }), /"delegate"/],
  ["a reserve above the whole", () => withLead({ run, reserve: 1.5 }), /reserve/],
  ["an unknown model", () => withLead({ model: "large" }), /"large".*it has: small/],
  ["an unknown delegate", () => withLead({ run, delegates: ["writer"] }), /"writer".*reader, lead/],
  ["an unknown handoff", () => withLead({ run, handoffs: ["writer"] }), /"writer"/],
  [
    "a tool named like a delegate",
    () => withLead({ model: "small", delegates: [reader], tools: [defineTool({ name: "reader", run })] }),
    /two tools or delegates named "reader"/,
  ],
  ["a repeated role", () => fleetOf({ agents: [reader, reader] }), /Two agents have the role "reader"/],
  ["a name that would break a Redis key", () => fleetOf({ name: "a}b" }), /name: use 1 to 64/],
  ["a negative price", () => fleetOf({ models: { small: { model, price: { input: -1, output: 1 } } } }), /price.input/],
])("%s is refused when it is defined", ([, define, message]) => {
  expect(define).toThrow(message);
});
