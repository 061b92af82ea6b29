import { flipSwitch, listBreakers } from "@purser/store/fleet/controls";
import { defineAgent, type ModelEntry, type Run } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf, serve } from "../support/team.js";

const MINUTE_MS = 60_000;

/** Two roles on one model. Each call holds 100 tokens and uses 40; one whose prompt is "hold" waits for `release`. */
async function serveAskers(rig: Rig, rateLimit: ModelEntry["rateLimit"], refusals: object[] = []) {
  const release = gate();
  const prompts: unknown[] = [];
  const model = scriptedModel(async ({ messages: [first] }) => {
    const refusal = refusals[prompts.push(first?.content) - 1];
    if (refusal) throw Object.assign(new Error("slow down"), { statusCode: 429, ...refusal });
    if (first?.content === "hold") await release.opened;
    return { text: "ok", usage: { input: 30, output: 10 } };
  });
  const strict = { retry: { attempts: 1 }, breaker: { failures: 1 } };
  const small = { model, rateLimit, countInputTokens: () => 50, maxOutputTokens: 50, ...strict };
  const agents = ["asker", "other"].map((role) => defineAgent({ role, model: "small" }));
  await serve(rig, agents, { models: { small } });
  async function queue(prompt: string, role = "asker"): Promise<Run> {
    const run = await rig.client.start(role, prompt);
    await rig.waiting(run, role);
    return run;
  }
  async function hold(): Promise<Run> {
    const before = prompts.length;
    const run = await rig.client.start("asker", "hold");
    await eventually(() => prompts).toHaveLength(before + 1);
    return run;
  }
  return { prompts, release, queue, hold, ask: (prompt: string) => outputOf(rig.client.start("asker", prompt)) };
}

test("calls over the concurrency are suspended, are no deadlock, and go in order of arrival", async ({ rig }) => {
  const { prompts, release, queue, hold } = await serveAskers(rig, { concurrency: 1 });
  const runs = [await hold(), await queue("second", "other"), await queue("third"), await queue("fourth", "other")];
  await rig.patrolled();
  expect(prompts).toEqual(["hold"]);
  release.open();

  expect(await Promise.all(runs.map(outputOf))).toEqual(["ok", "ok", "ok", "ok"]);
  expect(prompts).toEqual(["hold", "second", "third", "fourth"]);
});

test("a cancelled call gives up its slot, or its place in line", async ({ rig }) => {
  const { prompts, queue, hold } = await serveAskers(rig, { concurrency: 1 });
  const [running, queued, last] = [await hold(), await queue("cancelled"), await queue("last")];
  await queued.cancel();
  await running.cancel();

  expect([await outputOf(last), prompts]).toEqual(["ok", ["hold", "last"]]);
});

test("a role that the kill switch has paused keeps no slot from the others", async ({ rig }) => {
  const { prompts, release, queue, hold } = await serveAskers(rig, { concurrency: 1 });
  await hold();
  const paused = await queue("paused", "other");
  await queue("next");
  await flipSwitch(rig.store, { role: "other" }, { on: true });
  release.open();

  await eventually(() => prompts).toEqual(["hold", "next"]);
  await flipSwitch(rig.store, { role: "other" }, { on: false });
  expect(await outputOf(paused)).toBe("ok");
});

test("a request over the minute's count waits for the window to pass", async ({ rig }) => {
  const { prompts, queue, ask } = await serveAskers(rig, { requestsPerMinute: 2 });
  await Promise.all([ask("one"), ask("two")]);
  const third = await queue("three");
  expect(prompts).toHaveLength(2);
  await rig.advanceClock(MINUTE_MS);

  expect(await outputOf(third)).toBe("ok");
});

test("an unanswered request is given a second to arrive before its window begins", async ({ rig }) => {
  const { release, hold, ask } = await serveAskers(rig, { requestsPerSecond: 1 });
  const before = Date.now();
  await hold();
  await ask("next");

  expect(Date.now()).toBeGreaterThanOrEqual(before + 2000);
  release.open();
});

test("a call counts as its hold until its usage is known, and then as its usage", async ({ rig }) => {
  const { prompts, release, queue, hold } = await serveAskers(rig, { tokensPerMinute: 150 });
  await hold();
  const second = await queue("fits beside 40");
  release.open();
  expect(await outputOf(second)).toBe("ok");
  const third = await queue("does not fit beside 80");
  expect(prompts).toHaveLength(2);
  await rig.advanceClock(MINUTE_MS);

  expect(await outputOf(third)).toBe("ok");
});

test("a call that could never fit a minute's tokens is refused", async ({ rig }) => {
  const { prompts, ask } = await serveAskers(rig, { tokensPerMinute: 99 });

  expect([await ask("too large"), prompts]).toMatchObject([{ code: "limit_reached" }, []]);
});

test("Retry-After pauses every role for that long, with no rate limit set and nothing counted", async ({ rig }) => {
  const { prompts, queue } = await serveAskers(rig, undefined, [{ responseHeaders: { "retry-after": "600" } }]);
  const runs = [await queue("refused"), await queue("behind", "other")];
  await rig.advanceClock(5 * MINUTE_MS);
  expect(await Promise.all(runs.map((run) => rig.states(run)))).toEqual([{ asker: "waiting" }, { other: "waiting" }]);
  expect([prompts, await listBreakers(rig.store)]).toEqual([["refused"], []]);
  await rig.advanceClock(5 * MINUTE_MS);

  const answered = { output: "ok", budget: { tokens: { spent: 40 } } };
  expect(await Promise.all(runs.map((run) => run.result()))).toMatchObject([answered, answered]);
});

test("a 429 for lack of credit fails, since no wait will cure it", async ({ rig }) => {
  const { ask } = await serveAskers(rig, undefined, [{ responseBody: '{"code":"insufficient_quota"}' }]);

  expect(await ask("no credit")).toMatchObject({ code: "model_failed" });
});
