import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { loadTokens } from "@purser/api/access/tokens";
import { checkAddress, listen } from "@purser/api/address";
import { createLogger } from "@purser/core/log";
import { startWorker } from "@purser/engine";
import { startThrowawayRedis } from "@purser/redis-server/throwaway";
import { socketUrl } from "@purser/store/connection/socket-url";
import { defineAgent, defineFleet } from "purser";
import { mcpTools } from "purser/mcp";
import { expect, onTestFinished, test, vi } from "vitest";
import { FLEET, shell } from "../cli/helpers.js";
import { open, tempFolder } from "../server/helpers.js";
import { eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { serveJson } from "../support/http.js";
import { callerAt, callerOf, launchApi, ROUTES, rawRequest, TOKENS, tokenOf } from "./helpers.js";

async function apiOnOwnRedis() {
  const redis = await startThrowawayRedis();
  onTestFinished(redis.stop);
  return { redis, api: await callerOf(launchApi(["--fleet", "own"], { REDIS_URL: redis.url })) };
}

test("on an empty Redis, depth counts due turns, and then running ones too", async () => {
  const { redis, api } = await apiOnOwnRedis();
  const depth = async () => (await api.call("getDepth", { params: { role: "desk" } })).body.depth;
  expect([await depth(), (await api.call("listRoles")).body.items]).toEqual([0, []]);
  for (const input of ["a", "b", "c"]) await api.start(input);
  expect(await depth()).toBe(3);

  const [begun, done] = [gate(), gate()];
  const hold = () => {
    begun.open();
    return done.opened;
  };
  const agents = [defineAgent({ role: "desk", concurrency: 1, run: (ctx) => ctx.step("hold", hold) })];
  const fleet = defineFleet({ name: "own", agents });
  const worker = await startWorker({ fleet, redisUrl: redis.url, log: createLogger("silent") });
  onTestFinished(() => worker.stop(AbortSignal.abort()));
  await begun.opened;
  expect(await depth()).toBe(3);
  done.open();
  await eventually(depth).toBe(0);
});

test("a frozen Redis gives 503 until it is back, and a dead one gives 503 on every route", async () => {
  const { redis, api } = await apiOnOwnRedis();
  const { pid, redis: direct } = await open(redis.url);
  const waiting = api.call("startRun", { json: { role: "desk" }, query: { waitMs: 600_000 } });
  await eventually(() => direct.pubsub("CHANNELS", "*:ended")).toHaveLength(1);
  process.kill(pid, "SIGSTOP");
  const [started, listed] = await Promise.all([waiting, api.call("listRuns")]).finally(() =>
    process.kill(pid, "SIGCONT"),
  );
  expect([started.outcome, listed.outcome]).toEqual(Array(2).fill("503 redis_unreachable"));
  const [{ runId }] = await api.all("listRuns");
  expect(started.headers.get("location")).toBe(`/v1/runs/${runId}`);

  await redis.stop();
  await api.call("listRuns");
  for (const { name } of ROUTES.filter(({ about }) => about !== "api")) {
    const { outcome, headers } = await api.call(name);
    expect([name, outcome, headers.get("retry-after")]).toEqual([name, "503 redis_unreachable", "1"]);
  }
  const callback = await fetch(`${api.url}/v1/callbacks/${runId}.${"a".repeat(32)}`, { method: "POST" });
  expect(await callback.json()).toMatchObject({ status: 503, detail: expect.not.stringContaining("Redis") });
  expect(await api.process.kill("SIGTERM")).toBe(0);
});

test("without tokens, it answers only to loopback names and to its own origin", async () => {
  const { url } = await callerOf(launchApi());
  const { port } = new URL(url);
  expect(url).toBe(`http://127.0.0.1:${port}`);
  const get = (headers: Record<string, string>) => rawRequest(`${url}/v1/runs`, { headers });
  for (const host of ["localhost", `localhost:${port}`, `[::1]:${port}`]) expect(await get({ host })).toBe("200");
  expect(await get({ origin: url })).toBe("200");
  for (const host of ["other.test", "127.0.0.1.other.test", "localhost.other.test"]) {
    expect(await get({ host, origin: `http://${host}` })).toBe("403 forbidden_host");
  }
  for (const origin of ["http://other.test", "http://127.0.0.1:1", "null"]) {
    expect(await get({ origin })).toBe("403 forbidden_origin");
  }
});

test("without tokens, any host but loopback is refused", async () => {
  // It listens only once it has Redis. With none there, even a broken check binds nothing.
  const api = launchApi(["--host", "0.0.0.0"], { REDIS_URL: socketUrl(join(tempFolder(), "none.sock")) });
  expect(await api.exited).toBe(2);
  expect(api.lines).toEqual([expect.stringMatching(/not a loopback address.*--tokens-file FILE/)]);

  for (const host of ["::", "192.0.2.1", "127.other.test", "::ffff:192.0.2.1", "0", ""]) {
    expect(() => checkAddress({ host }, false), host).toThrow("not a loopback address");
    expect(() => checkAddress({ host }, true)).not.toThrow();
  }
  for (const host of ["localhost", "127.0.0.2", "::1"]) expect(() => checkAddress({ host }, false)).not.toThrow();
});

test("`::` is left to Node, which binds every address with or without IPv6", async () => {
  const server = createServer();
  onTestFinished(() => void server.close());
  const bind = server.listen.bind(server);
  const asked = vi.spyOn(server, "listen").mockImplementation(() => bind(0, "127.0.0.1"));

  await listen(server, { host: "::", port: 7420 });

  expect(asked).toHaveBeenCalledExactlyOnceWith(7420, undefined);
});

test("a tokens file, saved with a BOM and CRLF, wins over the variable and lifts the check of Host", async () => {
  const file = join(tempFolder(), "tokens.json");
  writeFileSync(file, `\uFEFF${JSON.stringify([{ token: tokenOf("filed"), scopes: ["read"] }])}\r\n\r\n`);
  const api = await callerOf(launchApi(["--tokens-file", file], { PURSER_API_TOKENS: TOKENS }));
  const headers = { host: "api.other.test", authorization: `Bearer ${tokenOf("filed")}` };
  expect(await rawRequest(`${api.url}/v1/runs`, { headers })).toBe("200");
  expect((await api.call("listRuns")).status).toBe(401);
});

const token = tokenOf("root");
test.each([
  ["empty", "", /is not JSON/],
  ["a bare token", token, /is not JSON/],
  ["an empty list", [], /at least one token/],
  ["a short token", [{ token: "secret-1", scopes: ["read"] }], /\[0\]\.token: expected at least 24.*openssl/],
  ["a token with its newline", [{ token: `${token}\n`, scopes: ["read"] }], /without spaces or line breaks/],
  ["a token as a key", [{ [token]: ["read"] }], /only tenant, name and requestsPerSecond/],
  ["a mistyped tenant key", [{ token, scopes: ["read"], tennant: "a" }], /only tenant, name and requestsPerSecond/],
  ["an empty tenant", [{ token, scopes: ["read"], tenant: "" }], /\[0\]\.tenant/],
  ["an unknown scope", [{ token, scopes: ["write"] }], /scopes\[0\].*"admin"/],
  ["one token twice", Array(2).fill({ token, scopes: ["read"] }), /listed twice/],
])("tokens that are %s are refused, and not repeated", async (_, given, cause) => {
  const { message } = await loadTokens(undefined, typeof given === "string" ? given : JSON.stringify(given)).catch(
    (error) => error,
  );
  expect(message).toMatch(cause);
  expect(message).not.toContain("secret");
});

test.each([[["api"]], [["up", FLEET]]])("%j says so if its port is taken", async (args) => {
  const { url, close } = await serveJson(async () => {});
  onTestFinished(close);
  const { port } = new URL(url);
  const { code, stderr } = await shell().purser([...args, "--port", port]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(`port ${port} is taken.*--port`)]);
  expect(stderr).not.toContain('"msg":"ready"');
});

test("it serves probes and the fleet's figures on a port of their own", async () => {
  const { process } = await callerOf(launchApi(["--metrics-port", "0"]));
  const { port } = process.logs.find(({ msg }) => msg === "serving metrics");
  await eventually(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200);
  expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toMatch(
    /^purser_runs_live\{fleet="api-.*"\} 0$/m,
  );
});

test("up serves the API at the URL that it prints", async () => {
  const up = shell().launch(["up", FLEET, "--port", "0", "--mcp", "echo", "--a2a", "echo"]);
  const [, url] = await up.says(/Its API and dashboard are at (http:\/\/127\.0\.0\.1:\d+)\n/);
  const [, mcpUrl] = await up.says(/Its MCP tools are at (\S+)\n/);
  expect(Object.keys(await mcpTools({ url: mcpUrl }))).toEqual(["echo"]);
  expect((await fetch(`${url}/a2a/echo/.well-known/agent-card.json`)).status).toBe(200);
  expect((await callerAt(url).finish({ text: "hi" }, { role: "echo" })).result.output).toBe("hi");
  await up.says(/To require tokens, set PURSER_API_TOKENS/);
});

test("up refuses to serve a role that the fleet lacks", async () => {
  const { code, stderr } = await shell().purser(["up", FLEET, "--port", "0", "--mcp", "ecko"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('--mcp names the role "ecko"')]);
});

test("up refuses a path in place of tokens before it starts anything", async () => {
  const { code, stderr } = await shell({ PURSER_API_TOKENS: "tokens.json" }).purser(["up", FLEET, "--port", "0"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^purser: PURSER_API_TOKENS .*\$\(cat FILE\)"\.\n$/)]);
});
