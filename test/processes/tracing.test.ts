import { recordRun, startReplay } from "@purser/control";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../support/eventually.js";
import { serveJson } from "../support/http.js";
import { type Rig, test } from "../support/rig.js";

const FLEET = new URL("./tracing-fleet.ts", import.meta.url);
const CALLER = { trace: "ab".repeat(16), span: "cd".repeat(8) };

const toObject = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** An OTLP receiver, and the variables that send spans to it. */
async function receive(rig: Rig, variables = {}) {
  const spans = [];
  const server = await serveJson(({ resourceSpans = [] }, _, response) => {
    for (const { resource, scopeSpans } of resourceSpans) {
      for (const span of scopeSpans.flatMap((scope) => scope.spans)) {
        spans.push({ ...span, attributes: toObject(span.attributes), resource: toObject(resource.attributes) });
      }
    }
    response.end("{}");
  });
  onTestFinished(server.close);
  rig.provider.respond = ({ body }, number) => ({
    ...(body.tools && body.messages.length === 2
      ? { toolCalls: [{ name: "look", args: {} }] }
      : { text: "SECRET reply" }),
    usage: { input: 100 + number, output: number, cacheRead: 20 },
  });
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: server.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_BSP_SCHEDULE_DELAY: "50",
  };
  return { spans, env: { ...env, ...variables } };
}

async function approve(rig: Rig, run) {
  await rig.client.approvals.decide((await rig.questions(1))[0].id, { approved: true });
  expect((await run.result()).stopReason).toBe("done");
}

test("spans from three processes have the right parents, links and counts, and a replay emits none twice", async ({
  rig,
}) => {
  const { spans, env } = await receive(rig);
  const start = (role) => rig.worker(FLEET, { roles: [role], env, flags: ["--redis-url", rig.redisUrl] });
  const [first, ...workers] = await Promise.all(["lead", "reader", "echo"].map(start));
  const run = await rig.client.start("lead", null, { traceparent: `00-${CALLER.trace}-${CALLER.span}-01` });
  await rig.questions(1);
  await first.kill("SIGTERM");
  workers.push(await start("lead"));
  await approve(rig, run);
  await Promise.all(workers.map((worker) => worker.kill("SIGTERM")));

  const nameOf = (id) => spans.find(({ spanId }) => spanId === id)?.name ?? id;
  expect(spans.map(({ name, parentSpanId }) => `${name} < ${nameOf(parentSpanId)}`).sort()).toEqual([
    "chat small < invoke_agent echo",
    "chat small < invoke_agent lead",
    "chat small < invoke_agent reader",
    "chat small < invoke_agent reader",
    "execute_tool look < invoke_agent reader",
    "invoke_agent echo < invoke_agent lead",
    "invoke_agent lead < invoke_workflow lead",
    "invoke_agent reader < invoke_agent lead",
    `invoke_workflow lead < ${CALLER.span}`,
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([CALLER.trace]));

  const links = spans.flatMap(({ name, links }) =>
    links.map((link) => ({ name, spanId: link.spanId, ...toObject(link.attributes) })),
  );
  const read = (await rig.envelopes(run)).filter(
    ({ kind, recipient }) => kind !== "decision" && recipient !== "@client",
  );
  const byId = (one, other) => one.msg_id.localeCompare(other.msg_id);
  expect(links.sort(byId)).toEqual(
    read.sort(byId).map(({ msg_id, kind, recipient, traceparent }) => ({
      name: `invoke_agent ${recipient}`,
      spanId: traceparent.split("-")[2],
      msg_id,
      kind,
    })),
  );
  expect(read.map(({ traceparent }) => nameOf(traceparent.split("-")[2]))).toEqual(
    read.map(({ sender }) => (sender === "@client" ? "invoke_workflow lead" : `invoke_agent ${sender}`)),
  );

  const chats = spans.filter(({ name }) => name === "chat small");
  const counts = chats.map(({ attributes }) =>
    ["input_tokens", "output_tokens", "cache_read.input_tokens"].map((name) => attributes[`gen_ai.usage.${name}`]),
  );
  const booked = (await rig.ledger(run)).flatMap(({ usage }) =>
    usage ? [[usage.input, usage.output, usage.cacheRead]] : [],
  );
  expect(counts.sort()).toEqual(booked.sort());
  expect(new Set(chats.map(({ resource }) => resource["process.pid"])).size).toBe(3);
  expect(JSON.stringify(spans)).not.toMatch(/SECRET|redis-url/);
});

test("content, the service's name and sampling go by the usual variables", async ({ rig }) => {
  const { spans, env } = await receive(rig, {
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    OTEL_SERVICE_NAME: "desk",
    OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
    OTEL_TRACES_SAMPLER_ARG: "0",
  });
  const worker = await rig.worker(FLEET, { env });
  await (await rig.client.start("reader", "Not sampled.")).result();
  await (
    await rig.client.start("reader", "Sampled.", { traceparent: `00-${CALLER.trace}-${CALLER.span}-01` })
  ).result();
  await worker.kill("SIGTERM");

  expect(spans.map(({ traceId, resource }) => [traceId, resource["service.name"]])).toEqual(
    Array(5).fill([CALLER.trace, "desk"]),
  );
  expect(JSON.stringify(spans)).toMatch(/SECRET instructions.*Sampled.*SECRET result.*SECRET reply/);
});

test("a run that a client cancels still gets its spans, as failed", async ({ rig }) => {
  const { spans, env } = await receive(rig);
  await rig.worker(FLEET, { env });
  const run = await rig.client.start("lead", null);
  await rig.questions(1);
  await run.cancel();

  await eventually(() => spans.find(({ name }) => name === "invoke_workflow lead")).toMatchObject({
    status: { code: 2 },
    attributes: { "error.type": "cancelled", "purser.run.id": run.id },
  });
});

test("a failure's message stays out, links stop at 128, and a recorded call has no span", async ({ rig }) => {
  const { spans, env } = await receive(rig);
  const worker = await rig.worker(FLEET, { env });
  const [faulty, busy, reader] = await Promise.all(
    ["faulty", "busy", "reader"].map((role) => rig.client.start(role, "Go.")),
  );
  await Promise.all([faulty, busy, reader].map((run) => run.result()));
  const replay = await startReplay(rig.store, await recordRun(rig.store, reader.id));
  expect((await replay.result()).stopReason).toBe("done");
  await worker.kill("SIGTERM");

  const of = (run) => spans.filter(({ attributes }) => attributes["purser.run.id"] === run.id);
  expect(
    of(faulty)
      .map(({ attributes }) => attributes["error.type"])
      .sort(),
  ).toEqual(["failed", "failed", "tool_failed"]);
  expect(JSON.stringify(spans)).not.toContain("SECRET");

  const { links } = spans.find(({ name }) => name === "invoke_agent busy");
  const read = (await rig.envelopes(busy)).filter(({ recipient }) => recipient === "busy");
  expect(links.map(({ attributes }) => toObject(attributes).msg_id)).toEqual(
    read.slice(0, 128).map(({ msg_id }) => msg_id),
  );

  expect(
    of(replay)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(["invoke_agent reader", "invoke_workflow reader"]);
});

test("each try of an embedding has a span, with its usage and never its text", async ({ rig }) => {
  const { spans, env } = await receive(rig, { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
  rig.provider.respondToEmbedding = (_, number) => (number === 1 ? { status: 500, text: "SECRET text" } : {});
  const worker = await rig.worker(FLEET, { roles: ["indexer"], env });
  await (await rig.client.start("indexer", null)).result();
  await worker.kill("SIGTERM");

  const { spanId: parentSpanId } = spans.find(({ name }) => name === "invoke_agent indexer");
  const attributes = {
    "gen_ai.operation.name": "embeddings",
    "gen_ai.usage.input_tokens": 3,
    "purser.spent.usd": 3e-6,
  };
  expect(spans.filter(({ name }) => name === "embeddings local-embedder")).toMatchObject([
    { parentSpanId, attributes: { "error.type": "model_failed" } },
    { parentSpanId, attributes },
  ]);
  expect(JSON.stringify(spans)).not.toContain("SECRET");
});
