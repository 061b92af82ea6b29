// Each agent is an invocation of a service, with one recorded step; or, inline, all the steps are one invocation's.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createServer } from "node:http2";
import { json } from "node:stream/consumers";
import { createEndpointHandler, RestatePromise, service } from "@restatedev/restate-sdk";
import { AGENTS, HOPS, measure, replyTo } from "../load.mjs";
import { pageOf, researcher } from "../research.mjs";

const { RESTATE_ADMIN, RESTATE_INGRESS, VARIANT } = process.env;
const ask = (ctx, prompt) => ctx.run("model", async () => replyTo(prompt));
const fanOut = (start) => (ctx, id) => RestatePromise.all(AGENTS.map((number) => start(ctx, `${id}-${number}`)));

const agent = service({
  name: "agent",
  handlers: {
    ask,
    // One-way sends, so that no hop waits for those after it.
    async hop(ctx, { answerTo, ...before }) {
      const after = { hops: before.hops + 1, text: await ask(ctx, before.text) };
      if (after.hops === HOPS) ctx.resolveAwakeable(answerTo, after);
      else ctx.serviceSendClient(agent).hop({ ...after, answerTo });
    },
  },
});

const calls = {
  fanout: fanOut((ctx, task) => ctx.serviceClient(agent).ask(task)),
  chain(ctx, text) {
    const { id, promise } = ctx.awakeable();
    ctx.serviceSendClient(agent).hop({ hops: 0, text, answerTo: id });
    return promise;
  },
};
const inline = {
  fanout: fanOut(ask),
  async chain(ctx, text) {
    for (let hop = 0; hop < HOPS; hop++) text = await ask(ctx, text);
    return { hops: HOPS, text };
  },
};

async function generate(prompt) {
  const reply = { text: "" };
  for await (const part of (await researcher.doStream({ prompt })).stream) {
    if (part.type === "text-delta") reply.text += part.delta;
    if (part.type === "tool-call") reply.call = part;
  }
  return reply;
}

/** The least that an agent's loop can be: it checks nothing, keeps no budget and shows nobody the stream. */
async function research(ctx, topic) {
  const prompt = [{ role: "user", content: [{ type: "text", text: topic }] }];
  for (;;) {
    const { text, call } = await ctx.run("model", () => generate(prompt));
    if (!call) return text;
    const value = await ctx.run("read", async () => pageOf(JSON.parse(call.input).name));
    prompt.push(
      { role: "assistant", content: [{ type: "text", text }, call] },
      {
        role: "tool",
        content: [{ type: "tool-result", toolCallId: call.toolCallId, output: { type: "text", value } }],
      },
    );
  }
}

const lead = service({ name: "lead", handlers: { ...(VARIANT === "inline" ? inline : calls), research } });
const server = createServer(createEndpointHandler({ services: [agent, lead] })).listen(0, "127.0.0.1");
await once(server, "listening");

// `fetch` would cost Restate a good part of its throughput.
const options = {
  method: "POST",
  agent: new Agent({ keepAlive: true }),
  headers: { "content-type": "application/json" },
};
async function post(url, body) {
  const [response] = await once(request(url, options).end(JSON.stringify(body)), "response");
  return json(response);
}
await post(`${RESTATE_ADMIN}/deployments`, { uri: `http://127.0.0.1:${server.address().port}` });
await measure({
  fanout: (id) => post(`${RESTATE_INGRESS}/lead/fanout`, id),
  chain: (id) => post(`${RESTATE_INGRESS}/lead/chain`, id),
  research: (id) => post(`${RESTATE_INGRESS}/lead/research`, id),
});
