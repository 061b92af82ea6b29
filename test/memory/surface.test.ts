import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compareReplay, recordRun, startReplay } from "@purser/control";
import { defineAgent, defineMemory } from "purser";
import { scriptedModel } from "purser/testing";
import { expect } from "vitest";
import { z } from "zod";
import { callerOf, TOKENS } from "../api/helpers.js";
import { shell } from "../cli/helpers.js";
import { startMonitored } from "../metrics/helpers.js";
import { type Rig, test } from "../support/rig.js";

const memory = [
  defineMemory({ name: "notes", scope: "tenant", description: "What we know", schema: z.string() }),
  defineMemory({ name: "lore", scope: "fleet" }),
  defineMemory({ name: "recap", scope: "thread" }),
  defineMemory({ name: "tastes", scope: ({ context }) => context.user }),
];
const keeper = defineAgent({
  role: "keeper",
  memory,
  run: (ctx, key) => ctx.memory(memory[0]).set(key, "by an agent"),
});
const output = z.object({ topic: z.string() });
const desk = defineAgent({ role: "desk", model: "m", output, reuse: { scope: "fleet", ttlMs: 3_600_000 } });
const lead = defineAgent({ role: "lead", delegates: [desk], run: (ctx, input) => ctx.delegate(desk, input) });

async function open(rig: Rig) {
  const model = scriptedModel(() => ({ text: '{"topic":"cards"}', usage: { input: 90, output: 10 } }));
  await rig.localWorker([keeper, desk, lead], { models: { m: { model, price: { input: 1, output: 1 } } } });
  const ask = async (role = "desk") => (await rig.client.start(role, "Lost card")).result();
  return { model, ask, ...shell({ PURSER_FLEET: rig.name }) };
}
const apiOf = (rig: Rig) =>
  callerOf(rig.spawn(["api", "--port", "0", "--fleet", rig.name], { PURSER_API_TOKENS: TOKENS }));
const at = (name: string, query = {}, more = {}) => ({ params: { name }, query, ...more });

test("over HTTP, any key is written, read, paged through and deleted, and a stale write is refused", async ({
  rig,
}) => {
  const [api] = await Promise.all([apiOf(rig), open(rig)]);
  expect((await api.call("listMemories")).body.items).toMatchObject([
    { name: "lore", scope: "fleet" },
    { name: "notes", scope: "tenant", description: "What we know", schema: { type: "string" } },
    { name: "recap", scope: "thread" },
    { name: "tastes", scope: "key" },
  ]);
  const call = (route, key, json?) => api.call(route, at("notes", { tenant: "acme", key }, { json }));
  const keys = ["..", ".", "a/b/../c.d", " two words ", "%2F?x=1&y#+", "__proto__", "日本語"];
  for (const key of keys) {
    expect((await call("setMemoryEntry", key, { value: key, expectedVersion: 0 })).body).toEqual({ version: 1 });
    expect((await call("getMemoryEntry", key)).body).toMatchObject({ key, value: key, writer: "@client" });
  }
  expect((await call("deleteMemoryEntry", ".")).body).toEqual({ deleted: true });
  await (await rig.client.start("keeper", "last", { tenant: "acme" })).result();
  const listed = await api.all("listMemoryEntries", at("notes", { tenant: "acme" }));
  expect(listed.map(({ key }) => key)).toEqual([...keys.filter((key) => key !== "."), "last"]);
  expect(listed.at(-1)).toMatchObject({ role: "keeper" });

  await call("setMemoryEntry", "..", { value: "second", expectedVersion: 1 });
  const stale = await call("setMemoryEntry", "..", { value: "stale", expectedVersion: 1 });
  expect([stale.outcome, stale.body.detail]).toEqual(["409 version_conflict", expect.stringContaining("version 2")]);
  const history = at("notes", { tenant: "acme", key: ".." });
  expect(await api.all("getMemoryHistory", history)).toMatchObject([
    { value: ".." },
    { value: "second" },
    { value: "stale", lost: true },
  ]);
  const { cursor: after } = (await api.call("getMemoryHistory", history)).body;
  await call("setMemoryEntry", "..", { value: "third" });
  expect((await api.call("getMemoryHistory", at("notes", { ...history.query, after }))).body.items).toMatchObject([
    { value: "third" },
  ]);

  const refusals = await Promise.all([
    call("getMemoryEntry", "."),
    call("getMemoryEntry", "a\nb"),
    call("setMemoryEntry", "k", { value: 1 }),
    call("setMemoryEntry", "k", { value: "x".repeat(70_000) }),
    api.call("listMemoryEntries", at("notes")),
    api.call("listMemoryEntries", at("constructor")),
  ]);
  expect(refusals.map(({ outcome }) => outcome)).toEqual([
    "404 unknown_entry",
    "400 invalid_request",
    "400 invalid_value",
    "413 payload_too_large",
    "400 no_scope",
    "404 unknown_memory",
  ]);
  expect((await call("setMemoryEntry", "k", {})).status).toBe(400);
});

test("a tenant's token reaches no fleet memory and no other's thread or key; a deleted thread is forgotten", async ({
  rig,
}) => {
  const [api] = await Promise.all([apiOf(rig), open(rig)]);
  const [key, json] = ["k", { value: "secret" }];
  await api.call("setMemoryEntry", at("lore", { key }, { json }));
  const reaches = [
    ["listMemoryEntries", {}],
    ["getMemoryEntry", { key }],
    ["getMemoryHistory", { key }],
    ["deleteMemoryEntry", { key }],
    ["setMemoryEntry", { key }, json],
  ];
  for (const [route, query, json] of reaches)
    expect((await api.call(route, at("lore", query, { as: "acme", json }))).outcome).toBe("403 forbidden_tenant");
  expect(await rig.client.memory("lore").history(key)).toHaveLength(1);

  const read = (name, query) =>
    Promise.all(
      ["acme", "bolt", "root"].map(
        async (as) => (await api.call("getMemoryEntry", at(name, { key, ...query }, { as }))).status,
      ),
    );
  for (const [name, query] of [
    ["recap", { thread: "t" }],
    ["tastes", { scope: "ann" }],
  ]) {
    await api.call("setMemoryEntry", at(name, { key, ...query }, { as: "acme", json }));
    expect(await read(name, query)).toEqual([200, 404, 404]);
  }
  await api.call("deleteThread", at("t", {}, { as: "bolt" }));
  expect(await read("recap", { thread: "t" })).toEqual([200, 404, 404]);
  await api.call("deleteThread", at("t", {}, { as: "acme" }));
  expect(await read("recap", { thread: "t" })).toEqual([404, 404, 404]);
});

test("`purser memory` reads and writes, and stored text stays text", async ({ rig }) => {
  const { purser } = await open(rig);
  const notes = (action, ...args) => purser(["memory", action, "notes", ...args, "--tenant", "acme"]);
  const text = "\u001b[2J\u009b31mred\nforged row";
  expect((await notes("set", "a/b c", JSON.stringify(text))).code).toBe(0);
  const stale = await notes("set", "a/b c", '"stale"', "--expected-version", "0");
  expect([stale.code, stale.stderr]).toEqual([1, expect.stringContaining("version 1, not 0")]);
  const [all, list, get, json, history, absent, ...refused] = await Promise.all([
    purser(["memory"]),
    notes("list"),
    notes("get", "a/b c"),
    notes("get", "a/b c", "--json"),
    notes("history", "a/b c"),
    notes("get", "other"),
    notes("set", "k", "bare words"),
    notes("delete"),
    purser(["memory", "list", "notes"]),
  ]);
  expect(all.stdout).toMatch(/^notes +tenant .*What we know$/m);
  expect(list.stdout).toMatch(/^KEY.*\na\/b c +1 .*@client .*forged row"\n$/);
  expect(history.stdout).toMatch(/^a\/b c +lost to 1 .*"stale"$/m);
  expect(get.stdout).toContain("red\nforged row");
  for (const { stdout } of [list, get, json, history]) expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(json.stdout)).toMatchObject({ value: text, version: 1 });
  expect([absent, ...refused].map(({ code }) => code)).toEqual([1, 2, 2, 2]);

  await Promise.all([
    notes("delete", "a/b c"),
    purser(["memory", "set", "recap", "k", "--thread", "t"], { from: "stdin" }),
    purser(["memory", "set", "tastes", "k", "-1", "--scope", "ann"]),
  ]);
  expect(await rig.client.memory("notes", { tenant: "acme" }).list()).toEqual([]);
  expect(await rig.client.memory("recap", { thread: "t" }).get("k")).toMatchObject({ value: { from: "stdin" } });
  expect(await rig.client.memory("tastes", { scope: "ann" }).get("k")).toMatchObject({ value: -1 });
});

test("a reused answer is named by the API and the command line, and counted in reports and metrics", async ({
  rig,
}) => {
  const [api, monitor, { ask, purser, cwd }] = await Promise.all([
    apiOf(rig),
    startMonitored(rig, "watchdog"),
    open(rig),
  ]);
  const [first, second] = [await ask(), await ask()];
  expect((await api.call("getRun", { params: { id: second.runId } })).body.result.reused).toEqual({
    runId: first.runId,
    similarity: 1,
  });
  expect((await api.call("getReuse")).body.items).toEqual(await rig.client.reuse());
  expect(await monitor.scrape()).toMatchObject({
    'reuse_requests_total{role="desk"}': 2,
    'reuse_hits_total{role="desk"}': 1,
    'reuse_repeats_total{role="desk"}': 1,
    'reuse_failed_checks_total{role="desk"}': 0,
    'reuse_saved_tokens_total{role="desk"}': 100,
    'reuse_saved_dollars_total{role="desk"}': 0.0001,
  });
  const [fresh, reused, report] = await Promise.all([
    purser(["show", first.runId]),
    purser(["show", second.runId]),
    purser(["reuse"]),
  ]);
  expect(fresh.stdout).not.toContain("reused");
  expect(reused.stdout).toContain(`The answer was reused from run ${first.runId}, which had the same input.`);
  expect(report.stdout).toMatch(/^desk +2 +1 \(50.0%\) +0 +0 +not measured +100 tokens, \$0.0001$/m);

  writeFileSync(join(cwd, "in.jsonl"), '"Lost card"\n"New card"\n');
  const batch = await purser(["batch", "desk", "--input", "in.jsonl", "--json"]);
  expect(JSON.parse(batch.stdout)).toMatchObject({ ended: { done: 2 }, reused: 1 });
  expect(batch.stderr).toContain("1 line reused an earlier run's answer");
});

test("`compare` neither reads nor writes a cache, at any depth, and `advise` refuses a run that read one", async ({
  rig,
}) => {
  const { ask, purser, cwd, model } = await open(rig);
  await ask();
  const cached = await ask("lead");
  const before = await rig.client.reuse();
  expect(before).toMatchObject([{ hits: 1 }]);
  writeFileSync(join(cwd, "tasks.jsonl"), '"Lost card"\n"Lost card"\n');
  writeFileSync(join(cwd, "score.ts"), "export default () => true;");
  const { stdout } = await purser(
    "compare --team lead --single desk --input tasks.jsonl --scorer score.ts --json".split(" "),
  );
  expect(JSON.parse(stdout)).toMatchObject({ team: { spent: { tokens: 200 } }, single: { spent: { tokens: 200 } } });
  expect(await rig.client.reuse()).toEqual(before);

  const [row] = readFileSync(join(cwd, "tasks.compare.jsonl"), "utf8").split("\n");
  const recording = await recordRun(rig.store, JSON.parse(row).runId);
  const replay = await startReplay(rig.store, recording);
  expect(await replay.result()).toMatchObject({ output: { topic: "cards" } });
  expect(await compareReplay(rig.store, recording, replay)).toBeUndefined();
  expect(model.calls).toHaveLength(5);

  await purser(["export", cached.runId, "--out", "exported"]);
  for (const source of [cached.runId, "exported"])
    expect(await purser(["advise", source])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/desk" reused an earlier answer/),
    });
});

test("`purser run` says when its answer was reused", async () => {
  const { purser } = shell();
  const run = () => purser(["run", fileURLToPath(new URL("reuse-fleet.ts", import.meta.url)), "desk"], "Lost card");
  const [first, second] = [await run(), await run()];
  expect([first.code, first.stderr]).toEqual([0, expect.not.stringContaining("reused")]);
  expect(second).toMatchObject({
    stdout: first.stdout,
    stderr: expect.stringContaining("The answer was reused from run"),
  });
});
