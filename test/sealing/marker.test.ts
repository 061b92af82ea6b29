import { emitCallback } from "@purser/client";
import { fireDueSchedules, recordRun, startReplay } from "@purser/control";
import { digest } from "@purser/core";
import { createLogger } from "@purser/core/log";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { advanceClock } from "@purser/store/fleet/upkeep";
import { defineAgent, defineMemory, defineTool, file, UnknownOutcomeError } from "purser";
import { scriptedEmbedder, scriptedModel } from "purser/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { collect, eventually } from "../support/eventually.js";
import { dumpOf, sealedFleet, traces } from "./helpers.js";

const M = "MARKER-4f9a-the-cat-sat-on-it";
const bytes = Buffer.from(M.repeat(3));

test("a marker that is put through every feature never reaches Redis, and comes back whole", async () => {
  const server = await startThrowawayRedis();
  onTestFinished(server.stop);
  const notes = defineMemory({ name: "notes", scope: "tenant", embedder: "embed" });
  const look = defineTool({
    name: "look",
    effect: "read",
    approval: true,
    run(args, { progress }) {
      progress(M);
      return [args, file({ data: bytes, mediaType: "text/plain", filename: M })];
    },
  });
  const pay = defineTool({ name: "pay", run: () => Promise.reject(new UnknownOutcomeError(M)) });
  const broken = defineTool({ name: "broken", effect: "read", run: () => Promise.reject(new Error(M)) });
  const last = defineAgent({ role: "last", model: "m" });
  const first = defineAgent({ role: "first", handoffs: [last], run: (ctx, input) => ctx.handoff(last, input) });
  const failing = defineAgent({
    role: "failing",
    async run(ctx) {
      await ctx.partial(M);
      throw new Error(M);
    },
  });
  const cached = defineAgent({
    role: "cached",
    reuse: { scope: "tenant", ttlMs: 1e6, embedder: "embed" },
    run: (_, input) => [input],
  });
  const peer = defineAgent({
    role: "peer",
    async run(ctx) {
      await ctx.subscribe(M);
      await (await ctx.receive()).reply(M, { refs: [M] });
      return { conclusion: (await ctx.receive()).topic, evidence: [{ ref: M }], uncertainties: [M] };
    },
  });
  const lead = defineAgent({
    role: "lead",
    model: "m",
    memory: [notes],
    tools: [look, pay, broken],
    delegates: [first, failing, cached, peer],
    async run(ctx, input) {
      const { board } = ctx;
      const memory = ctx.memory(notes);
      const friend = await ctx.spawn(peer, M, { refs: [M] });
      const seen = {
        start: [input, ctx.context, ctx.files[0].filename],
        model: (await ctx.generate({ name: M, prompt: M, system: M })).text,
        fork: await ctx.delegate(first, M, { acceptance: [{ name: M, run: () => true }] }),
        tool: (await ctx.call(look, M))[0],
        doubt: await ctx.call(pay, M),
        error: await ctx.call(broken, M).catch(({ message }) => message),
        failure: await ctx.delegate(failing, M).catch(({ partial }) => partial),
        step: await ctx.step(M, () => M, { cost: { tokens: 1 } }),
        artifact: await ctx.artifacts.get(await ctx.artifacts.put(M)),
        cache: [await ctx.delegate(cached, M), await ctx.delegate(cached, M)].flat(),
        ask: await ctx.ask(friend.id, M),
        verdict: (await ctx.publish(M, M)) && (await ctx.arbitrate([await friend.result()], { question: M })).leader,
        fact: (await board.update(M, () => M)).value,
        refused: (await board.set(M, M, { expectedVersion: 0 })).current.value,
        list: (await board.append(`list ${M}`, M)) && (await board.get(`list ${M}`)).value,
        document:
          (await board.document(`text ${M}`).edit([{ find: "", replace: M }])) &&
          (await board.document(`text ${M}`).read()).text,
        memory: (await memory.set(M, M)) && (await memory.search(M)).map(({ value }) => value),
        person: (await ctx.approval({ summary: M })).reason,
        message: (await ctx.receive()).payload,
        event: await ctx.waitFor(M, { schema: z.literal(M) }),
      };
      const timeout = await board.watch(M, { timeoutMs: 1 }).catch(({ message }) => message.split('"')[1]);
      await ctx.embed([M], { model: "embed" });
      await board.report("url", await ctx.callbackUrl(`called ${M}`));
      return { ...seen, timeout, callback: await ctx.waitFor(`called ${M}`) };
    },
  });
  const models = {
    m: { model: scriptedModel(() => ({ text: M, reasoning: M })) },
    embed: { model: scriptedEmbedder() },
  };
  const fleet = await sealedFleet([lead], { models }, server.url);
  const monitor = await fleet.redis.monitor();
  onTestFinished(() => monitor.disconnect());
  const commands: string[] = [];
  monitor.on("monitor", (_, args) => commands.push(args.join(" ")));
  await fleet.worker();
  const [client, store] = [await fleet.client(), await fleet.open(fleet.key)];

  const files = [file({ data: bytes, mediaType: "text/plain", filename: M })];
  const run = await client.start("lead", M, {
    tenant: "acme",
    thread: M,
    messageId: M,
    idempotencyKey: M,
    context: M,
    files,
  });
  await run.send(M);
  for (const decision of [{ approved: true }, { result: M }, { approved: true }]) {
    await eventually(() => client.approvals.list()).toMatchObject([{ summary: expect.stringContaining(M) }]);
    await client.approvals.decide((await client.approvals.list())[0].id, { ...decision, by: M, reason: M });
  }
  await eventually(async () => (await run.status()).waitingFor).toEqual([M]);
  await expect(run.emit(M, "other")).rejects.toMatchObject({ code: "invalid_event" });
  await run.emit(M, M, { idempotencyKey: M });
  await eventually(async () => (await run.status()).waitingFor).toEqual([`called ${M}`]);
  const url = (await run.board()).entries.at(-1).value;
  await emitCallback(store, url.split("/").at(-1), M);
  const { output, error } = await run.result();

  expect(error).toBeUndefined();
  expect(Object.entries(output).filter(([, value]) => ![value].flat().every((one) => one === M))).toEqual([]);
  expect((await run.status()).thread).toBe(M);
  expect((await client.thread(M, { tenant: "acme" }).messages())[0]).toMatchObject({ id: M });
  expect((await run.board()).conflicts).toMatchObject([{ key: M, value: M }]);
  expect(JSON.stringify([await collect(run.events()), await recordRun(store, run.id)])).not.toMatch(/"\$"|~n/);
  expect((await (await startReplay(store, await recordRun(store, run.id))).result()).stopReason).toBe("done");
  await client.memory("notes", { tenant: "acme" }).set(`own ${M}`, M);
  await client.schedules.set("hourly", { cron: "0 * * * *", role: "last", input: M, context: { [M]: M } });
  await advanceClock(store, 3_600_000);
  await fireDueSchedules(store, createLogger("silent"));
  await eventually(async () => (await client.schedules.list())[0]).toMatchObject({
    input: M,
    ticks: [{ outcome: "started" }],
  });

  await fleet.redis.echo("the end");
  await eventually(() => commands.some((command) => command.endsWith("the end"))).toBe(true);
  const everything = `${commands.join("\n")}${await dumpOf(fleet)}`;
  expect(everything).toContain("journal:0");
  const secrets = [...traces(M), url.split(".").at(-1), ...[M, [M]].map((content) => digest(content).slice(0, 16))];
  const around = (text) => everything.slice(Math.max(0, everything.indexOf(text) - 200), everything.indexOf(text) + 50);
  expect(secrets.filter((text) => everything.includes(text)).map(around)).toEqual([]);
});
