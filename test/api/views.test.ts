import { recordRun, startReplay } from "@purser/control";
import { Store } from "@purser/store/store";
import { defineAgent } from "purser";
import { expect, onTestFinished } from "vitest";
import timeout from "../../examples/api-timeout/fleet.js";
import { test } from "../support/rig.js";
import { callerOf, DOCUMENT, sharedApi } from "./helpers.js";

const api = sharedApi();
const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";

test("the dashboard's files need no token, and only they may run in a browser", async () => {
  const page = await fetch(api.url);
  expect(page.headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  const assets = [...(await page.text()).matchAll(/(?:src|href)="(.+?)"/g)].map(([, path]) =>
    fetch(`${api.url}/${path}`),
  );
  expect((await Promise.all(assets)).map(({ status }) => status)).toEqual([200, 200, 200]);
  expect((await fetch(api.url, { headers: { "if-none-match": String(page.headers.get("etag")) } })).status).toBe(304);
  expect((await api.call("getCaller")).headers.get("content-security-policy")).toContain("sandbox");
});

test("progress gives each envelope and ledger line once, and the overview adds them up", async () => {
  const { runId: id } = await api.finish("work");
  const { body } = await api.call("getProgress", { params: { id } });
  expect(body.envelopes).toMatchObject([
    { kind: "handoff", preview: "work", task: { role: "desk", parent: "@client" } },
    { kind: "handoff", preview: "Hello", task: { role: "chat", parent: "desk" } },
    { sender: "chat", ends: "done" },
    { sender: "desk", ends: "done" },
  ]);
  expect(body.ledger).toEqual(await api.all("listLedger", { params: { id } }));
  const later = await api.call("getProgress", { params: { id }, query: body.cursors });
  expect(later.body).toMatchObject({ envelopes: [], ledger: [], cursors: body.cursors, more: false });

  const overview = (await api.call("getOverview")).body;
  expect(overview).toMatchObject({ version: "7", live: 0, runs: { done: 1 }, spent: { usd: 0.75 } });
  expect(overview.roles).toMatchObject([
    { role: "desk", spent: { usd: 0.75 } },
    { role: "chat", spent: { usd: 0 } },
  ]);
});

test("a start joins the trace in its traceparent header, and ignores one that is not valid", async () => {
  async function traceOf(traceparent: string): Promise<string> {
    const { body } = await api.call("startRun", { json: { role: "desk", input: "context" }, headers: { traceparent } });
    const [first] = await api.all("listEnvelopes", { params: { id: body.runId } });
    return first.traceparent;
  }
  expect(await traceOf(`00-${TRACE}-00f067aa0ba902b7-00`)).toMatch(new RegExp(`^00-${TRACE}-\\w{16}-00$`));
  expect(await traceOf(`00-${TRACE}-short-01`)).not.toContain(TRACE);
  expect(DOCUMENT.paths["/v1/runs"].post.parameters).toContainEqual(
    expect.objectContaining({ name: "traceparent", in: "header", required: false }),
  );
});

test("a replay names the run that it repeats", async () => {
  const store = await Store.open({ fleet: api.fleet, redisUrl: process.env.PURSER_TEST_REDIS_URL });
  onTestFinished(() => store.close());
  const { runId } = await api.finish("context");
  const { id } = await startReplay(store, await recordRun(store, runId), {});
  expect((await api.call("getRun", { params: { id } })).body.replayOf).toBe(runId);
  expect((await api.call("listRuns", { query: { limit: 1 } })).body.items).toMatchObject([{ replayOf: runId }]);
});

test("the analysis finds the first error, and refuses a run that it could not hold", async ({ rig }) => {
  const hoarder = defineAgent({
    role: "hoarder",
    async run(ctx) {
      for (let sent = 0; sent < 34; sent++) await ctx.publish("bulk", "x".repeat(2_000_000));
    },
  });
  await rig.localWorker([...timeout.agents, hoarder], { cache: true });
  const own = await callerOf(rig.spawn(["api", "--port", "0", "--fleet", rig.name]));
  const analyze = async (input: unknown, role: string) =>
    own.call("getAnalysis", { params: { id: (await own.finish(input, { role })).runId } });

  const { body } = await analyze({ question: "timeout?", hint: "30s" }, "lead");
  expect(body.first_error).toMatchObject({ recipient: "lead", assumption: { field: "input.hint", value: "30s" } });
  expect(body.suspects).toMatchObject([{ signal: "hint" }, { agent: "worker-a", confidence: "certain" }]);
  const refused = await analyze(null, "hoarder");
  expect([refused.outcome, refused.body.detail]).toEqual([
    "422 run_too_large",
    expect.stringContaining("purser analyze"),
  ]);
});
