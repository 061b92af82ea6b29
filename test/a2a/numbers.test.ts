import { json } from "node:stream/consumers";
import { remoteAgent } from "purser/a2a";
import { expect } from "vitest";
import { z } from "zod";
import { listen } from "../mcp/servers.js";
import { test } from "../support/rig.js";
import { FLEET, replica } from "./callers.js";

const ID = "1234567890123456789";
const AS_DATA = `{"data":{"numbers":[${ID}]}}`;
const AS_TEXT = JSON.stringify({ text: `{"numbers":[${ID}]}` });

test("a served role refuses a number that would change, in data or in text, and starts nothing", async ({ rig }) => {
  const [{ url }] = await Promise.all([replica(rig, [], { tokens: false }), rig.worker(FLEET)]);
  for (const part of [AS_DATA, AS_TEXT]) {
    const message = `{"messageId":"1","role":"ROLE_USER","parts":[${part}]}`;
    const response = await fetch(`${url}/a2a/adder`, {
      method: "POST",
      headers: { "content-type": "application/json", "a2a-version": "1.0" },
      body: `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":${message}}}`,
    });
    expect(await response.text()).toMatch(new RegExp(`the number ${ID} at \\S*numbers\\[0] .*put it in quotes`));
  }
  expect(await (await fetch(`${url}/v1/runs`)).json()).toMatchObject({ items: [] });
});

test.for([AS_DATA, AS_TEXT])("a remote's answer %s keeps its digits", async (part, { rig }) => {
  const { url } = await listen(async (request, response) => {
    response.setHeader("content-type", "application/json");
    const supportedInterfaces = [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    if (request.method === "GET") return response.end(JSON.stringify({ supportedInterfaces }));
    const { id } = (await json(request)) as { id: number };
    const message = `{"messageId":"2","role":"ROLE_AGENT","parts":[${part}]}`;
    response.end(`{"jsonrpc":"2.0","id":${id},"result":{"message":${message}}}`);
  });
  const output = z.object({ numbers: z.array(z.unknown()) });
  await rig.localWorker([remoteAgent({ role: "far", url, description: "Far.", output })]);

  expect((await (await rig.client.start("far", "Hello.")).result()).output).toEqual({ numbers: [ID] });
});
