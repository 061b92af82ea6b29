import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { readDurability } from "@purser/store/fleet/stats";
import { defineAgent, defineTool } from "purser";
import { chatHandler } from "purser/ai-sdk";
import { expect, onTestFinished, test } from "vitest";
import { startReplicatedRedis } from "../chaos/replication.js";
import { startSimulator } from "../simulators/index.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { own, rigOn } from "./helpers.js";

const MESSAGE = { id: "c", messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "Refund me." }] }] };

async function chatOnReplicatedRedis(agent = undefined, settings = {}) {
  const servers = await own(startReplicatedRedis());
  const redis = { ...servers, ...(await servers.pairOf("")) };
  await redis.caughtUp();
  const rig = await rigOn(redis.url);
  const refund = defineTool({ name: "refund", effect: "unsafe", approval: true, run: () => "made" });
  await rig.localWorker(
    [agent ?? defineAgent({ role: "desk", tools: [refund], run: (ctx) => ctx.call(refund, {}) })],
    settings,
  );
  const { redis: primary, prefix } = rig.store.home;
  await eventually(() => primary.hget(`${prefix}eras`, "replicas")).toBe("1");
  await redis.caughtUp();
  const authorize = () => ({ user: "u", approve: ["refund"] });
  const handle = chatHandler({ client: rig.client, role: "desk", authorize, onError: () => {} });
  function request(path, body) {
    const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    return handle(new Request(`http://localhost/chat${path}`, init));
  }
  async function post(path, body) {
    const response = await request(path, body);
    await response.body?.cancel();
    return response.status;
  }
  return { redis, rig, request, post };
}

test("a chat's message that is sent again is not acknowledged until the replica has it", async () => {
  const { redis, rig, post } = await chatOnReplicatedRedis();
  redis.lag();
  const first = post("", MESSAGE);
  await rig.questions(1);

  expect([await post("", MESSAGE), await first]).toEqual([500, 500]);
  await redis.failOver(async () => {});
  expect(await post("", MESSAGE)).toBe(200);
});

test.for(["decisions", "stop"])("nor is a repeat of a request to /%s", async (route) => {
  const { redis, rig, post } = await chatOnReplicatedRedis();
  await post("", MESSAGE);
  const [{ id, runId }] = await rig.questions(1);
  await redis.caughtUp();
  redis.lag();
  const send = () => post(`/c/${route}`, { id, approved: false });
  const first = send();
  await eventually(async () => (await rig.client.run(runId).status()).state).toBe("ended");

  expect([await send(), await first]).toEqual([500, 500]);
});

test("a page is shown no text that a failover then loses", async () => {
  const [provider, asked, lagging] = [await startSimulator(), gate(), gate()];
  onTestFinished(provider.close);
  const texts = ["Lost.", "Kept."];
  provider.respond = async () => {
    asked.open();
    await lagging.opened;
    return { text: texts.shift() };
  };
  const model = createOpenAICompatible({ name: "mock", baseURL: provider.url, includeUsage: true })("small");
  const { redis, rig, request } = await chatOnReplicatedRedis(defineAgent({ role: "desk", model: "small" }), {
    models: { small: { model, price: { input: 0, output: 0 } } },
    leaseMs: 2_000,
  });
  const shown = (await request("", MESSAGE)).text();
  await asked.opened;
  redis.lag();
  lagging.open();
  // By the time that calls are paused, the text has long since been read.
  await eventually(() => readDurability(rig.store.home)).toMatchObject({ problem: expect.any(String) });

  await redis.failOver(async () => {});

  expect(await shown).toContain("Kept");
  expect(await shown).not.toContain("Lost");
});

test("a reply that waits for a replica is kept alive", async () => {
  const lagging = gate();
  const desk = defineAgent({ role: "desk", run: () => lagging.opened.then(() => "Done.") });
  const { redis, request } = await chatOnReplicatedRedis(desk);
  const response = await request("", MESSAGE);
  const pieces = [];
  const shown = () => pieces.join("");
  const reading = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void pieces.push(text) }));
  const catchUp = redis.lag();
  lagging.open();

  await eventually(shown).toContain("\n\n:\n\n");

  expect(shown()).not.toContain("Done.");
  catchUp();
  await reading;
  expect(shown()).toContain("Done.");
});
