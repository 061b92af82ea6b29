import { execFile } from "node:child_process";
import { request } from "node:http";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { defineAgent, defineTool, type Tool, UnknownOutcomeError } from "purser";
import { scriptedModel } from "purser/testing";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { serveJson } from "../support/http.js";
import { codeOf } from "../support/in-process.js";
import { freePort } from "../support/ports.js";
import { type Rig, test } from "../support/rig.js";
import { outputOf, start } from "../support/team.js";

/** What a bank does once it has taken the payment. */
const ANSWERS = {
  reset: (response) => response.socket.resetAndDestroy(),
  close: (response) => response.socket.end(),
  silence: () => {},
  halfABody: (response) => response.writeHead(200, { "content-length": 99 }).write("{", () => response.socket.end()),
  html: (response) => response.end("<html>Sorry</html>"),
  notHttp: (response) => response.socket.end("nonsense\r\n\r\n"),
  badGzip: (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("{}").fill(7, 10)),
  503: (response) => response.writeHead(503).end("{}"),
  402: (response) => response.writeHead(402).end("{}"),
  otherShape: (response) => response.end('{"id":7}'),
};

async function bank(answer: keyof typeof ANSWERS) {
  const payments = [];
  const server = await serveJson(async (body, _, response) => {
    payments.push(body);
    onPayment();
    ANSWERS[answer](response);
  });
  onTestFinished(server.close);
  return { url: server.url, payments };
}

const post = (url: string, init = {}) => fetch(url, { method: "POST", body: "{}", ...init });
const json = async (url: string, init = {}) => (await post(url, init)).json();
const refuseWith = (make: (response: Response) => unknown) => async (url: string) =>
  Promise.reject(make(await post(url)));
const withFields = (fields: object) => Object.assign(new Error("It did not work."), fields);
const byNode = (url: string) =>
  new Promise((resolve, reject) => request(url, { method: "POST" }, resolve).on("error", reject).end("{}"));
const wrapped = (url: string) =>
  json(url).catch((cause) => Promise.reject(new Error("Payment failed", { cause: new AggregateError([cause]) })));
/** As the clients of OpenAI and Stripe have it, for any failure to get an answer. */
class APIConnectionError extends Error {}
const bySdk = (url: string) =>
  json(url).catch((cause) => Promise.reject(new APIConnectionError("No luck.", { cause })));

let onPayment = () => {};
function abortedOnArrival(url: string) {
  const controller = new AbortController();
  onPayment = () => controller.abort(new Error("The customer left."));
  return json(url, { signal: controller.signal });
}

const IN_TRANSIT: [string, keyof typeof ANSWERS, (url: string) => Promise<unknown>, Partial<Tool>?][] = [
  ["a reset", "reset", json],
  ["a reset, seen by node:http", "reset", byNode],
  ["a reset deep in the chain of causes", "reset", wrapped],
  ["a reset that a client has renamed", "reset", bySdk],
  ["a connection that closes", "close", json],
  ["a timeout of its own", "silence", (url) => json(url, { signal: AbortSignal.timeout(200) })],
  ["an abort of its own", "otherShape", (url) => post(url).then(() => AbortSignal.abort().throwIfAborted())],
  ["half a body", "halfABody", json],
  ["a body that is not JSON", "html", json],
  ["a reply that is not HTTP", "notHttp", json],
  ["a body that does not unzip", "badGzip", json],
  ["a body that fails the tool's own parsing", "otherShape", async (url) => z.string().parse(await json(url))],
  ["a 5xx as a status", 503, refuseWith(({ status }) => withFields({ status }))],
  ["a 5xx as a response", 503, refuseWith((response) => withFields({ response }))],
  [
    "a 5xx as the AWS SDK has it",
    503,
    refuseWith(({ status }) => withFields({ $metadata: { httpStatusCode: status } })),
  ],
  ["a 5xx in a message", 503, refuseWith(({ status }) => new Error(`HTTP ${status}`))],
  ["a 5xx by its name", 503, refuseWith(({ statusText }) => new Error(`Cannot pay: ${statusText}`))],
  ["a response that is thrown", 503, refuseWith((response) => response)],
  ["an abort with a reason of its own", "silence", abortedOnArrival],
  [
    "a child process that took too long",
    "otherShape",
    (url) => post(url).then(() => promisify(execFile)("sleep", ["9"], { timeout: 1 })),
  ],
  ...["timeout", "Query read timeout", "API error 503: sorry", "Payment failed: 502", "Request failed with 500"].map(
    (message) => [`the message "${message}"`, 503, refuseWith(() => new Error(message))],
  ),
  ...[{ code: 503 }, { cause: 503 }, { cause: "ECONNRESET" }].map((fields) => [
    JSON.stringify(fields),
    503,
    refuseWith(() => withFields(fields)),
  ]),
  ["a result that fails the output schema", "otherShape", json, { output: z.string() }],
  ["a result that is not JSON", "otherShape", post],
  ["an UnknownOutcomeError", "otherShape", refuseWith(() => new UnknownOutcomeError("The bank says pending."))],
];

/** A model that pays again whenever it is told that a payment failed. */
function startClerk(rig: Rig, run: () => Promise<unknown>, settings: Partial<Tool> = {}) {
  const model = scriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" && !messages.at(-1).content[0].isError
      ? { text: "paid" }
      : { toolCalls: [{ name: "pay" }] },
  );
  const clerk = defineAgent({ role: "clerk", model: "m", tools: [defineTool({ name: "pay", run, ...settings })] });
  return start(rig, [clerk], { models: { m: { model } } });
}

test.for(IN_TRANSIT)(
  "after %s, a person is asked and the payment is not made again",
  async ([, answer, pay, settings], { rig }) => {
    const { url, payments } = await bank(answer);
    const run = await startClerk(rig, () => pay(url), settings);
    const [question] = await rig.questions(1);
    expect(question).toMatchObject({
      kind: "unknown_outcome",
      summary: expect.stringMatching(/in transit: .|was refused/),
    });
    await rig.client.approvals.decide(question.id, { result: "receipt" });

    expect([await outputOf(run), payments.length]).toEqual(["paid", 1]);
  },
);

test("a refused connection and a plain throw stay failures, and so does any failure of a call that is safe to repeat", async ({
  rig,
}) => {
  const closed = `http://127.0.0.1:${await freePort()}`;
  const [declining, resetting] = [await bank(402), await bank("reset")];
  const circular = new Error("Declined");
  circular.cause = circular;
  const failures = [
    { run: () => json(closed) },
    { run: () => byNode(closed) },
    { run: () => bySdk(closed) },
    { run: () => wrapped(closed) },
    { run: () => refuseWith(({ status }) => withFields({ status }))(declining.url) },
    { run: () => Promise.reject(new Error("An amount over 500 needs a manager.")) },
    { run: () => Promise.reject(circular) },
    { run: () => Promise.reject(undefined) },
    { run: () => json(resetting.url), effect: "idempotent" },
    { run: () => Promise.reject(new UnknownOutcomeError("Pending.")), effect: "read" },
  ];
  const tools = failures.map((settings, index) => defineTool({ name: `pay${index}`, ...settings }));
  const run = (ctx) => Promise.all(tools.map((tool) => codeOf(ctx.call(tool, {}))));

  expect(await outputOf(start(rig, [defineAgent({ role: "clerk", tools, run })]))).toEqual(
    tools.map(() => "tool_failed"),
  );
});
