import { takePage } from "@purser/api/paging";
import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { REPLY } from "./fleet.js";
import { sharedApi } from "./helpers.js";

const api = sharedApi();

test("a run starts with its options, and a wait gives its result", async () => {
  const json = { role: "desk", input: "context", budget: { usd: 2 }, timeoutMs: 90_000, context: { user: "zoë" } };
  const { body, headers } = await api.call("startRun", { json: { ...json, tenant: "t" }, query: { waitMs: 30_000 } });
  expect(body).toMatchObject({ state: "ended", tenant: "t", budget: { usd: { limit: 2 } } });
  expect(body.result).toEqual({ stopReason: "done", output: { user: "zoë" } });
  expect(body.deadline - body.startedAt).toBe(90_000);
  expect(headers.get("location")).toBe(`/v1/runs/${body.runId}`);
  expect((await api.call("getRun", { params: { id: body.runId } })).body).toEqual(body);
});

test("a run that ends badly gives its reason and its partial result", async () => {
  expect((await api.finish("overspend", { budget: { usd: 0.5 } })).result).toMatchObject({
    stopReason: "budget_exhausted",
    partial: "half",
    error: { dimension: "usd", need: 1, left: 0.5 },
  });
});

test("a wait that runs out leaves the run going, until it is cancelled", async () => {
  const run = await api.start("linger", { waitMs: 20 });
  expect(run).toMatchObject({ result: null, stopReason: null });
  const params = { id: run.runId };
  const waiting = api.call("getRun", { params, query: { waitMs: 600_000 } });
  expect((await api.call("cancelRun", { params })).body).toEqual({ cancelled: true });
  expect((await waiting).body.result.stopReason).toBe("cancelled");

  const { runId: id } = await api.finish("context");
  expect((await api.call("cancelRun", { params: { id } })).body).toEqual({ cancelled: false });
});

test("an idempotency key gives the first run, from the body or the header", async () => {
  const { runId } = await api.start("context", { idempotencyKey: "k" });
  const again = (json: object) =>
    api.call("startRun", { json: { role: "desk", input: "context", ...json }, headers: { "idempotency-key": "k" } });
  expect((await again({})).body.runId).toBe(runId);
  expect((await again({ idempotencyKey: "other" })).outcome).toBe("400 invalid_request");
  expect((await again({ input: "read" })).outcome).toBe("409 idempotency_conflict");
});

test("runs are listed newest first, in pages, by tenant, state and role", async () => {
  const tenant = "listed";
  const ids = [];
  for (const role of ["desk", "chat", "desk", "chat"]) ids.unshift((await api.finish("work", { role, tenant })).runId);
  ids.unshift((await api.start("linger", { tenant })).runId);
  await api.start("linger");
  const list = async (query: object) =>
    (await api.all("listRuns", { query: { tenant, ...query } })).map(({ runId }) => runId);
  expect(await list({})).toEqual(ids);
  expect(await list({ role: "chat" })).toEqual([ids[1], ids[3]]);
  expect(await list({ role: "desk", state: "ended" })).toEqual([ids[2], ids[4]]);
});

test("a page stops at its bound on size, and says where to go on", async () => {
  expect(await takePage(Array(9).fill("x".repeat(2 ** 21)), { limit: 9 })).toMatchObject({ cursor: "2", more: true });
});

test("a run's envelopes, ledger and board come in pages", async () => {
  const run = await api.finish("work");
  const params = { id: run.runId };
  expect(run.result.output).toBe(REPLY);

  const envelopes = await api.all("listEnvelopes", { params });
  expect(envelopes.length).toBeGreaterThan(3);
  expect(envelopes.map(({ seq }) => seq)).toEqual(envelopes.map((_, index) => index + 1));
  expect(envelopes.at(-1)).toMatchObject({ kind: "result", recipient: "@client" });
  const cursor = String(envelopes.length);
  const { body: rest } = await api.call("listEnvelopes", { params, query: { after: cursor } });
  expect(rest).toEqual({ items: [], cursor, more: false });

  const ledger = await api.all("listLedger", { params });
  expect(ledger.map(({ kind, amounts }) => [kind, amounts.usd])).toEqual([
    ...Array(3).fill(["charge", 0.25]),
    ["model", 0],
  ]);
  expect(ledger[3].amounts.tokens).toBe(run.budget.tokens.spent);

  const { entries, conflicts } = await api.client.run(run.runId).board();
  expect([entries.length, conflicts.length]).toEqual([6, 3]);
  expect(await api.all("listBoard", { params })).toEqual(entries);
  expect(await api.all("listBoardConflicts", { params })).toEqual(conflicts);
});

test("questions are paged in order, and none is skipped when earlier ones are decided", async () => {
  const { runId } = await api.start("ask");
  await expect.poll(() => api.client.approvals.list({ runId }), { timeout: 30_000 }).toHaveLength(12);
  const open = await api.client.approvals.list({ runId });
  expect(await api.all("listApprovals", { query: { runId } })).toEqual(open);

  const { cursor } = (await api.call("listApprovals", { query: { runId, limit: 1 } })).body;
  const decide = async (index: number, as: string, json: object) =>
    api.call("decideApproval", { as, params: { id: open[index].id }, json });
  const decision = { approved: false, reason: "no", by: "Ann" };
  expect((await decide(0, "ann", { ...decision, by: "Bob" })).body).toEqual({ applied: true, decision });
  expect(await api.all("listApprovals", { query: { runId, after: cursor } })).toEqual(open.slice(1));

  expect((await decide(0, "root", { approved: true })).body).toEqual({ applied: false, decision });
  expect(await decide(1, "root", {})).toMatchObject({
    outcome: "400 invalid_decision",
    body: { detail: expect.stringContaining('"approved" as true or false') },
  });
  expect((await decide(1, "root", { approved: true, by: "Bob" })).body.decision.by).toBe("Bob");
});

test("a thread of any name is read and deleted, but not while it has a live run", async () => {
  const name = "a/b ç?%20#";
  const params = { name };
  for (const input of ["One", "Two"]) await api.finish(input, { role: "chat", thread: name });
  const messages = await api.all("getThread", { params });
  expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant"]);
  await api.finish("Three", { role: "chat", thread: name, after: messages[1].id, messageId: "three" });
  const ids = (await api.all("getThread", { params })).map(({ id }) => id);
  expect(ids).toEqual([messages[0].id, messages[1].id, "three", expect.any(String)]);
  const stale = { role: "chat", input: "Four", thread: name, after: messages[3].id };
  expect((await api.call("startRun", { json: stale })).outcome).toBe("400 unknown_message");

  const { runId: id } = await api.start("linger", { thread: name });
  expect(await api.call("deleteThread", { params })).toMatchObject({
    outcome: "409 thread_busy",
    body: { detail: expect.stringContaining(id) },
  });
  expect((await api.call("getThread", { params })).body.liveRun).toBe(id);
  expect((await api.call("getThread", { params, as: "bolt" })).body.liveRun).toBe(null);
  await api.call("cancelRun", { params: { id } });
  expect((await api.call("deleteThread", { params })).outcome).toBe("204");
  expect(await api.all("getThread", { params })).toEqual([]);
});

test("a page that is put as an artifact is read by a run, and comes back as inert text", async () => {
  const page = "<script>alert('é')</script>";
  const put = await api.call("putArtifact", { body: `\uFEFF${page}`, headers: { "content-type": "text/html" } });
  expect((await api.finish("read", { context: put.body })).result.output).toBe(page);
  const { body, headers } = await api.call("getArtifact", { params: put.body, query: { start: 8 } });
  expect(body).toBe(page.slice(8));
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "text/plain; charset=utf-8",
    "content-disposition": "attachment",
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
    "purser-length": String(page.length),
  });
});

test("bytes come back whole or by range, and not as the type that they were sent as", async () => {
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, n) => n % 251));
  const { body: params } = await api.call("putArtifact", { body: bytes, headers: { "content-type": "image/svg+xml" } });
  const whole = await api.call("getArtifact", { params });
  expect([whole.headers.get("content-type"), bytes.equals(whole.body)]).toEqual(["application/octet-stream", true]);
  const part = await api.call("getArtifact", { params, query: { start: 262_140, end: 262_150 } });
  expect(part.body).toEqual(bytes.subarray(262_140, 262_150));
});

test("a refusal names the fields that would have been taken", async () => {
  const detail = async (name: string, sent: object) => (await api.call(name, sent)).body.detail;
  expect(await detail("startRun", { json: { role: "chat", threadId: "a" } })).toMatch(
    /"threadId".*takes role, .*thread,/,
  );
  expect(await detail("listRuns", { query: { status: "ended" } })).toMatch(/"status".*takes .*state,/);
  expect(await detail("startRun", { json: { role: "chat", budget: { dollars: 1 } } })).not.toContain("takes role");
});

test("the log says which run a start made", async () => {
  const { runId } = await api.start("context", { as: "ann" });
  await eventually(() => api.process.logs).toContainEqual(
    expect.objectContaining({ route: "startRun", id: runId, by: "Ann" }),
  );
});
