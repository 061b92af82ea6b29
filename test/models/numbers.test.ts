import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createGoogleGenerativeAI as createGoogleV4 } from "@ai-sdk/google-v4";
import { defineTool } from "purser";
import { describe, expect } from "vitest";
import { z } from "zod";
import { TARGETS } from "../simulators/models.js";
import { test } from "../support/rig.js";
import { agentWith, ask, HAIKU, serve } from "./helpers.js";

const ID = "1234567890123456789";
const paying = (...numbers: string[]) => ({
  toolCalls: numbers.map((number) => ({ name: "pay", rawArgs: `{"to":[${number}]}` })),
});

function payer(options = {}) {
  const paid: unknown[] = [];
  const input = z.object({ to: z.array(z.unknown()) });
  const pay = defineTool({ name: "pay", input, run: ({ to }) => paid.push(...to), ...options });
  return { paid, agents: [agentWith({ tools: [pay] })] };
}

describe.each(TARGETS)("$name", (target) => {
  // The simulator of Gemini rounds arguments before it sends them.
  test("a tool never gets a rounded id, and the model can correct its call", async ({ rig }) => {
    const { paid, agents } = payer();
    const replies = [paying(ID, "0.30000000000000004, 1000000000000000000"), paying(`"${ID}"`), { text: "Paid." }];
    rig.provider.respond = (_, number) => replies[number - 1];
    await serve(rig, target, agents);

    expect((await ask(rig)).output).toBe("Paid.");
    expect(paid).toEqual([0.30000000000000004, 1e18, ID]);
    expect(rig.provider.calls[1].toolResults[0].text).toMatch(
      /not made: the number 1234567890123456\d+ at to\[0].*quotes/,
    );
  });
});

/** Puts `number` on the wire as an argument that is JSON, and not text, where the simulator wrote 777. */
const sending =
  (number: string): typeof fetch =>
  async (url, init) => {
    const response = await fetch(url, init);
    const events = (await response.text())
      .replace('"to":[777]', `"to":[${number}]`)
      .replace('"input":{}', `"input":{"to":[${number}]}`)
      .replace(/"partial_json":".*"/g, '"partial_json":""');
    return new Response(events, response);
  };

describe.each([
  ["v3 google", createGoogleGenerativeAI, "google", "gemini-2.5-flash"],
  ["v4 google", createGoogleV4, "google", "gemini-2.5-flash"],
  ["v3 anthropic", createAnthropic, "anthropic", "claude-haiku-4-5"],
])("the package of %s, which parses arguments itself,", (_, create, path, id) => {
  test.for([ID, "1e999", "1e-999", "1234567890123.123456789012"])("does not hide %s", async (number, { rig }) => {
    const { paid, agents } = payer();
    rig.provider.respond = (_, call) => (call === 1 ? paying("777") : { text: "No." });
    const provider = create({ baseURL: `${rig.provider.url}/${path}`, apiKey: "test-key", fetch: sending(number) });
    await serve(rig, HAIKU, agents, { model: provider.languageModel(id) });

    expect((await ask(rig)).output).toBe("No.");
    expect(paid).toEqual([]);
    expect(rig.provider.calls[1].toolResults[0].text).toContain(`the number ${number} at to[0] would be read as`);
  });
});

test("a refused call stays refused when the run is replayed", async ({ rig }) => {
  const { paid, agents } = payer({ approval: true });
  const replies = [paying(ID), paying('"7"'), { text: "Paid." }];
  rig.provider.respond = (_, number) => replies[number - 1];
  // This worker keeps no handler, so it replays the journal after the approval.
  await serve(rig, HAIKU, agents, {}, { cache: false });
  const run = await rig.client.start("agent", "Pay.");
  const [question] = await rig.questions(1);
  await rig.client.approvals.decide(question.id, { approved: true });

  expect((await run.result()).output).toBe("Paid.");
  expect([paid, rig.provider.calls.length]).toEqual([["7"], 3]);
});

test("an answer with a number that would change is sent back, by its place", async ({ rig }) => {
  rig.provider.respond = (_, number) => ({ text: number === 1 ? `{"id":${ID}}` : `{"id":"${ID}"}` });
  await serve(rig, HAIKU, [agentWith({ output: z.object({ id: z.number().or(z.string()) }) })]);

  expect((await ask(rig)).output).toEqual({ id: ID });
  expect(JSON.stringify(rig.provider.calls[1].messages.at(-1))).toContain(`the number ${ID} at id would be read as`);
});
