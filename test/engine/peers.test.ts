import type { Context, Received } from "purser";
import { expect } from "vitest";
import { gate } from "../support/gate.js";
import { codeOf } from "../support/in-process.js";
import { test } from "../support/rig.js";
import { agentsOf, outputOf, pass, start, team } from "../support/team.js";

const MINUTE_MS = 60_000;
const payloadOf = async (ctx: Context): Promise<unknown> => (await ctx.receive()).payload;

test("messages arrive once each, in order and unchanged, with their sender and refs", async ({ rig }) => {
  const payloads = [[], { big: Number.MAX_SAFE_INTEGER }, null, "🚢"];
  const agents = team({
    async a(ctx) {
      for (const payload of payloads) await ctx.send("b", payload, { refs: ["doc/1"] });
    },
    async b(ctx) {
      const received: Received[] = [];
      for (const _ of payloads) received.push(await ctx.receive());
      return received;
    },
  });
  const run = await start(rig, agents);

  expect(await outputOf(run)).toEqual({ b: payloads.map((payload) => ({ sender: "a", payload, refs: ["doc/1"] })) });
  expect(await rig.envelopes(run, "confirm")).toMatchObject(
    payloads.map((message) => ({ sender: "a", recipient: "b", refs: ["doc/1"], payload: { message } })),
  );
});

test("each ask gets its own reply, in whatever order they are answered", async ({ rig }) => {
  const agents = team({
    a: (ctx) => Promise.all([1, 2].map((value) => ctx.ask("b", value))),
    async b(ctx) {
      const [first, second] = [await ctx.receive<number>(), await ctx.receive<number>()];
      await second.reply(second.payload * 10);
      await first.reply(first.payload * 10);
    },
  });

  expect(await outputOf(start(rig, agents))).toEqual({ a: [10, 20] });
});

test("a reply to a plain message comes through receive, and names the message as its cause", async ({ rig }) => {
  const agents = team({
    a: (ctx) => ctx.send("b", "hello").then(() => payloadOf(ctx)),
    b: async (ctx) => (await ctx.receive()).reply("hello back"),
  });
  const run = await start(rig, agents);

  expect(await outputOf(run)).toEqual({ a: "hello back" });
  const [message, reply] = await rig.envelopes(run, "confirm");
  expect(reply?.causation_id).toBe(message?.msg_id);
});

test("an ask times out, and its late reply is logged and delivered to nobody", async ({ rig }) => {
  const timedOut = gate();
  const agents = team({
    async a(ctx) {
      const code = await codeOf(ctx.ask("b", "question", { timeoutMs: MINUTE_MS }));
      timedOut.open();
      return [code, await payloadOf(ctx)];
    },
    async b(ctx) {
      const { reply } = await ctx.receive();
      await pass(ctx, timedOut);
      await reply("too late");
      await ctx.send("a", "next");
    },
  });
  const run = await start(rig, agents);
  await rig.waiting(run, "a");
  await rig.advanceClock(MINUTE_MS);

  expect(await outputOf(run)).toEqual({ a: ["timeout", "next"] });
  expect((await rig.envelopes(run, "confirm"))[1]?.payload).toMatchObject({ message: "too late", late: true });
});

test("a receive that timed out takes no later message", async ({ rig }) => {
  const timedOut = gate();
  const agents = team({
    async a(ctx) {
      const code = await codeOf(ctx.receive({ timeoutMs: MINUTE_MS }));
      timedOut.open();
      return [code, await payloadOf(ctx)];
    },
    b: (ctx) => pass(ctx, timedOut).then(() => ctx.send("a", "kept")),
  });
  const run = await start(rig, agents);
  await rig.waiting(run, "a");
  await rig.advanceClock(MINUTE_MS);

  expect(await outputOf(run)).toEqual({ a: ["timeout", "kept"] });
});

test.for(["receive", "watch"])(
  "a %s with a timeout is a way out, and one with none is a deadlock",
  async (kind, { rig }) => {
    const wait = (ctx, options) => codeOf(kind === "watch" ? ctx.board.watch("key", options) : ctx.receive(options));
    const agents = team({ patient: (ctx) => wait(ctx, { timeoutMs: 60 * MINUTE_MS }), stuck: (ctx) => wait(ctx, {}) });
    const run = await start(rig, agents);
    await rig.waiting(run, "lead", "patient", "stuck");
    await rig.patrolled();
    expect(await rig.states(run)).toEqual({ lead: "waiting", patient: "waiting", stuck: "waiting" });
    await rig.advanceClock(60 * MINUTE_MS);

    expect(await outputOf(run)).toEqual({ patient: "timeout", stuck: "deadlock" });
  },
);

test("a cycle of asks with long timeouts is broken at once", async ({ rig }) => {
  const ask = (to: string) => (ctx) => codeOf(ctx.ask(to, "yours?", { timeoutMs: 600 * MINUTE_MS }));

  expect(await outputOf(start(rig, team({ a: ask("b"), b: ask("a") })))).toEqual({ a: "agent_ended", b: "deadlock" });
});

test("an ask fails when its recipient ends without replying, and later messages fail at once", async ({ rig }) => {
  const agents = team({
    a: async (ctx) => [await codeOf(ctx.ask("b")), await codeOf(ctx.send("b")), await codeOf(ctx.ask("b"))],
    b: async (ctx) => void (await ctx.receive()),
  });
  const run = await start(rig, agents);

  expect(await outputOf(run)).toEqual({ a: ["agent_ended", "agent_ended", "agent_ended"] });
  expect(await rig.envelopes(run, "confirm")).toHaveLength(1);
});

test("messages to an agent that has yet to start wait for it, and keep their order", async ({ rig }) => {
  const sent = gate();
  const agents = agentsOf({
    lead: {
      delegates: ["early", "reader"],
      async run(ctx) {
        await ctx.spawn("early", null);
        await pass(ctx, sent);
        return (await ctx.spawn("reader", null, { name: "late" })).result();
      },
    },
    early: (ctx) => Promise.all([1, 2, 3].map((value) => ctx.send("late", value))),
    reader: async (ctx) => [await payloadOf(ctx), await payloadOf(ctx), await payloadOf(ctx)],
  });
  const run = await start(rig, agents);
  await rig.waiting(run, "early");
  await rig.patrolled();
  sent.open();

  expect(await outputOf(run)).toEqual([1, 2, 3]);
});

test("a misspelt recipient fails its sender, whatever the priorities, and names the mistake", async ({ rig }) => {
  const agents = team({
    a: {
      priority: 9,
      run: (ctx) => ctx.send("reveiwer").catch(({ code, message }) => ctx.send("reviewer", { code, message })),
    },
    reviewer: payloadOf,
  });

  expect(await outputOf(start(rig, agents))).toEqual({
    reviewer: { code: "unknown_agent", message: expect.stringContaining('"reveiwer"') },
  });
});

test("a topic reaches each subscriber once, and neither its publisher nor anyone else", async ({ rig }) => {
  const listen = (topic: string) => async (ctx: Context) => {
    await ctx.subscribe(topic);
    await ctx.subscribe(topic);
    await ctx.send("a", "subscribed");
    const heard: unknown[] = [];
    for (let message = await ctx.receive(); message.topic; message = await ctx.receive()) heard.push(message);
    return heard;
  };
  const agents = team({
    async a(ctx) {
      await ctx.subscribe("news");
      for (let count = 0; count < 3; count++) await ctx.receive();
      const reached = [await ctx.publish("news", "extra"), await ctx.publish("weather", "rain")];
      return [...reached, await ctx.broadcast("stop")];
    },
    b: listen("news"),
    c: listen("news"),
    d: listen("news/sport"),
  });
  const run = await start(rig, agents);

  const heard = [{ sender: "a", topic: "news", payload: "extra", refs: [] }];
  expect(await outputOf(run)).toEqual({ a: [2, 0, 4], b: heard, c: heard, d: [] });
  const recipients = (await rig.envelopes(run, "confirm")).slice(3).map(({ recipient }) => recipient);
  expect(recipients).toEqual(["@topic:news", "@topic:weather", "@all"]);
});

test("a broadcast passes over ended agents, and reaches more live ones than one script may touch", async ({ rig }) => {
  const listeners = 510;
  const agents = agentsOf({
    lead: {
      delegates: ["listener", "quitter"],
      async run(ctx) {
        await ctx.delegate("quitter", null);
        const children = await Promise.all(Array.from({ length: listeners }, () => ctx.spawn("listener", null)));
        const reached = await ctx.broadcast(1);
        return [reached, (await Promise.all(children.map((child) => child.result()))).filter(Boolean).length];
      },
    },
    listener: payloadOf,
    quitter: () => null,
  });

  expect(await outputOf(start(rig, agents, { cache: true }))).toEqual([listeners, listeners]);
});

test("an agent writes only to its recipients, and may still reply to anyone", async ({ rig }) => {
  const agents = team({
    a: {
      recipients: ["b"],
      async run(ctx) {
        const codes = [await codeOf(ctx.send("c")), await codeOf(ctx.ask("c"))];
        const reached = await ctx.broadcast("to all");
        await (await ctx.receive()).reply("answer");
        await (await ctx.receive()).reply("acknowledged");
        return [...codes, reached];
      },
    },
    b: payloadOf,
    async c(ctx) {
      const answer = await ctx.ask("a");
      await ctx.send("a");
      return [answer, await payloadOf(ctx)];
    },
  });

  expect(await outputOf(start(rig, agents))).toEqual({
    a: ["not_allowed", "not_allowed", 1],
    b: "to all",
    c: ["answer", "acknowledged"],
  });
});

test.for(["send", "broadcast"] as const)(
  "%s stops at the limit on envelopes, with room to end",
  async (how, { rig }) => {
    const agents = team({
      async a(ctx) {
        for (let count = 0; count < 50; count++)
          await (how === "send" ? ctx.send("lead", count) : ctx.broadcast(count));
      },
    });
    const run = await start(rig, agents, { limits: { envelopes: 10 } });

    expect(await outputOf(run)).toEqual({ a: { stopReason: "limit_reached" } });
    expect(await rig.envelopes(run)).toHaveLength(10);
  },
);

test("replies stop at the limit on envelopes too", async ({ rig }) => {
  const agents = team({
    a: (ctx) => codeOf(ctx.ask("b")),
    b: async (ctx) => codeOf((await ctx.receive()).reply()),
  });
  const run = await start(rig, agents, { limits: { envelopes: 7 } });

  expect(await outputOf(run)).toEqual({ a: "agent_ended", b: "limit_reached" });
  expect(await rig.envelopes(run)).toHaveLength(7);
});
