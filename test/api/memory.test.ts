import { once } from "node:events";
import { connect as connectSocket, type Socket } from "node:net";
import { startApi } from "@purser/api/server";
import { createLogger } from "@purser/core/log";
import { startWorker } from "@purser/engine";
import { type Client, connect } from "purser/client";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { collect, eventually } from "../support/eventually.js";
import { callerAt, callerOf, launchApi, newFleetName } from "./helpers.js";
import { largeFleet, MEGABYTE } from "./large-fleet.js";

const [fleet, redisUrl] = [newFleetName(), process.env.PURSER_TEST_REDIS_URL];
const JSON_TYPE = { "content-type": "application/json" };
const A2A = { ...JSON_TYPE, "a2a-version": "1.0" };
/** For a test that moves hundreds of megabytes, which takes most of a minute if the cores are shared. */
const HEAVY = { timeout: 180_000 };
let client: Client;
let id: string;

beforeAll(async () => {
  const worker = await startWorker({ fleet: largeFleet(fleet), redisUrl, log: createLogger("silent") });
  client = await connect({ fleet, redisUrl });
  const run = await client.start("loud", {});
  expect((await run.result()).stopReason).toBe("done");
  id = run.id;
  return async () => void (await Promise.all([worker.stop(AbortSignal.abort()), client.close()]));
});

/** A process that dies if it keeps too much. */
const smallApi = () =>
  callerOf(launchApi(["--fleet", fleet, "--a2a", "rows"], { NODE_OPTIONS: "--max-old-space-size=256" }));

/** One large request fills each of its rooms. */
async function crampedApi() {
  const place = { fleet, redisUrl, host: "127.0.0.1", port: 0, a2a: { roles: ["gated"] } };
  const { url, store, stop } = await startApi({
    ...place,
    tokens: undefined,
    log: createLogger("silent"),
    roomBytes: 50_000,
  });
  onTestFinished(() => stop(AbortSignal.abort()));
  return { ...callerAt(url), store };
}

/** Sends this much, and reads no more than the socket's buffer holds. */
function stalled(url: string, text: string): Socket {
  const socket = connectSocket(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(text);
  return socket;
}

const get = (path: string): string => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
const rpc = (method: string, params: object): string => JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
const message = (parts: unknown) => ({ message: { messageId: newFleetName(), role: "ROLE_USER", parts } });
const empties = (count: number): string => `[${"{},".repeat(count)}{}]`;

const eventsIn = (text: string) =>
  [...text.matchAll(/^data: (.*)\nid: .*\n\n/gm)].map(([, data]) => JSON.parse(data as string));

/** What arrived, and whether it ended as a whole reply does. */
async function readRest(response: Response): Promise<{ text: string; isWhole: boolean }> {
  let text = "";
  try {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) text += piece;
    return { text, isWhole: true };
  } catch {
    return { text, isWhole: false };
  }
}

test("an input with millions of errors is refused with its first", async () => {
  const api = await smallApi();
  const reply = await api.call("startRun", { headers: JSON_TYPE, body: `{"role":"rows","input":${empties(600_000)}}` });
  expect([reply.outcome, reply.body.detail]).toEqual([
    "400 invalid_input",
    expect.stringMatching(/\[0\]\.a.*many more/),
  ]);
});

test("a body's room for files cannot be filled with structure", async () => {
  const api = await smallApi();
  const body = `{"role":"rows","input":${empties(14 * MEGABYTE)}}`;
  expect((await api.call("startRun", { headers: JSON_TYPE, body })).outcome).toBe("413 payload_too_large");
  for (const parts of [[{ text: empties(10 * MEGABYTE) }], Array(MEGABYTE).fill({})]) {
    const sent = { method: "POST", headers: A2A, body: rpc("SendMessage", message(parts)) };
    expect(await (await fetch(`${api.url}/a2a/rows`, sent)).json()).toMatchObject({ code: "payload_too_large" });
  }
  // Brackets and escaped quotes in a string are not structure.
  const text = JSON.stringify({ role: "nobody", input: '"{},\\'.repeat(2 * MEGABYTE) });
  expect((await api.call("startRun", { headers: JSON_TYPE, body: text })).outcome).toBe("400 unknown_role");
});

test("many large bodies at once are all answered", HEAVY, async () => {
  const api = await smallApi();
  const body = Buffer.from(`{"role":"rows","input":[],"context":${empties(600_000)}}`);
  const replies = await Promise.all(
    Array.from({ length: 30 }, () => api.call("startRun", { headers: JSON_TYPE, body })),
  );
  expect(new Set(replies.map(({ outcome }) => outcome))).toEqual(new Set(["201"]));
});

test("a start that waits keeps neither its body nor its room", HEAVY, async () => {
  const api = await smallApi();
  const files = [{ data: Buffer.alloc(12 * MEGABYTE).toString("base64"), mediaType: "image/png" }];
  const body = Buffer.from(JSON.stringify({ role: "idle", tenant: "waiting", files }));
  const sent = { headers: JSON_TYPE, body, query: { waitMs: 600_000 } };
  const replies = Promise.all(Array.from({ length: 18 }, () => api.call("startRun", sent)));
  const started = async () => (await api.call("listRuns", { query: { tenant: "waiting" } })).body.items;
  await Promise.race([replies, expect.poll(started, { timeout: HEAVY.timeout, interval: 250 }).toHaveLength(18)]);
  for (const { runId } of await started()) await client.run(runId).cancel();
  expect((await replies).map(({ body }) => body.stopReason)).toEqual(Array(18).fill("cancelled"));
});

test("a stalled upload is dropped for one that moves, and holds up no short request", async () => {
  const api = await crampedApi();
  const head = `POST /v1/artifacts HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${MEGABYTE}\r\n\r\n`;
  const socket = stalled(api.url, head + "x".repeat(200_000)).resume();
  expect((await api.call("cancelRun", { params: { id } })).outcome).toBe("200");
  const put = async () => (await api.call("putArtifact", { body: Buffer.alloc(MEGABYTE) })).outcome;
  for (let tries = 0; tries < 20 && !socket.destroyed; tries++) expect(await put()).toBe("201");
  await eventually(() => socket.destroyed).toBe(true);
});

test("uploads that together overfill the room all finish", async () => {
  const api = await crampedApi();
  const bodies = Array.from({ length: 6 }, (_, n) => Buffer.alloc(MEGABYTE, n));
  const replies = await Promise.all(bodies.map((body) => api.call("putArtifact", { body })));
  for (const [n, { body }] of replies.entries()) {
    expect(bodies[n].equals(await client.artifacts.get<Uint8Array>(body.ref))).toBe(true);
  }
});

test("a crowd of stalled readers neither kills the API nor keeps a reader from its events", HEAVY, async () => {
  const api = await smallApi();
  const paths = ["events", "events", "events", "envelopes"].map((list) => `/v1/runs/${id}/${list}`);
  const crowd = Array.from({ length: 60 }, (_, n) => stalled(api.url, get(paths[n % paths.length])));
  const answered = Promise.all(crowd.map((socket) => once(socket, "readable").catch(() => {})));
  const { body } = await api.call("streamEvents", { params: { id } });
  expect(eventsIn(body)).toEqual(await collect(client.run(id).events()));
  await answered;
  expect((await api.call("getRun", { params: { id } })).outcome).toBe("200");
  // They cannot all have been kept. A socket learns that it was dropped only when it reads.
  for (const socket of crowd) socket.resume();
  await eventually(() => crowd.some(({ destroyed }) => destroyed)).toBe(true);
});

/** Two whole reads, of which the second begins when the stalled reader has had time to fill its socket. */
async function crowdOut(api: ReturnType<typeof callerAt>): Promise<void> {
  for (let n = 0; n < 2; n++) {
    expect(eventsIn((await api.call("streamEvents", { params: { id } })).body).at(-1).type).toBe("end");
  }
}

test("a stalled reader of events is dropped, and resumes with nothing lost", async () => {
  const api = await crampedApi();
  const stream = await api.open("streamEvents", { params: { id } });
  await crowdOut(api);
  const { text, isWhole } = await readRest(stream);
  expect(isWhole).toBe(false);
  const first = eventsIn(text);
  const rest = await api.call("streamEvents", { params: { id }, query: { after: first.at(-1)?.cursor ?? "0" } });
  expect([...first, ...eventsIn(rest.body)]).toEqual(await collect(client.run(id).events()));
});

test("a stalled reader of an artifact is dropped, and a text's characters survive being sent in pieces", async () => {
  const api = await crampedApi();
  const text = `a${"😀".repeat(4 * MEGABYTE)}`;
  const params = { ref: await client.artifacts.put(text) };
  const download = await api.open("getArtifact", { params });
  await crowdOut(api);
  expect((await readRest(download)).isWhole).toBe(false);
  expect((await api.call("getArtifact", { params })).body === text).toBe(true);
});

test("a stream that was pipelined behind another is released when their connection closes", async () => {
  const { url, store } = await crampedApi();
  const runs = [await client.start("idle", {}), await client.start("idle", {})];
  const socket = stalled(url, runs.map((run) => get(`/v1/runs/${run.id}/events`)).join(""));
  const listeners = () => store.home.redis.pubsub("CHANNELS", `${store.home.prefix}run:${runs[1].id}`);
  await eventually(listeners).toHaveLength(1);
  socket.destroy();
  await eventually(listeners).toHaveLength(0);
});

test("an A2A stream gives its whole output through a small room, and a stalled A2A reader is dropped", async () => {
  const api = await crampedApi();
  const body = rpc("SendStreamingMessage", message([{ text: "Go" }]));
  const stream = await fetch(`${api.url}/a2a/gated`, { method: "POST", headers: A2A, body });
  await eventually(() => client.approvals.list()).toHaveLength(1);
  await client.approvals.decide((await client.approvals.list())[0].id, { approved: true });
  const { text, isWhole } = await readRest(stream);
  expect([isWhole, text.includes("y".repeat(2 * MEGABYTE)), text.includes("COMPLETED")]).toEqual([true, true, true]);

  const ask = rpc("GetTask", { id: JSON.parse(/^data: (.*)$/m.exec(text)[1]).result.task.id });
  const headers = Object.entries({ host: "localhost", "content-length": ask.length, ...A2A });
  const request = ["POST /a2a/gated HTTP/1.1", ...headers.map((header) => header.join(": ")), "", ask].join("\r\n");
  const socket = stalled(api.url, request.repeat(8));
  await once(socket, "readable");
  await crowdOut(api);
  socket.resume();
  await eventually(() => socket.destroyed).toBe(true);
});
