import { expect, test } from "vitest";
import { eventually } from "../support/eventually.js";
import { sharedApi } from "./helpers.js";

const api = sharedApi();
const items = async (name: string, json?: object) => (await api.call(name, { json })).body.items;

test("roles come with their input schemas", async () => {
  expect((await api.call("listRoles")).body).toMatchObject({
    fleet: api.fleet,
    version: "7",
    items: [
      { role: "desk", description: "Does as it is told.", needsInput: true },
      { role: "chat", input: { type: "string" } },
    ],
  });
});

test("a role that no worker has registered yet has a depth", async () => {
  expect((await api.call("getDepth", { params: { role: "newcomer" } })).body).toEqual({ depth: 0 });
});

test("spend is shown against the fleet's caps and a tenant's", async () => {
  for (const tenant of ["one", "two"]) await api.finish("work", { tenant });
  expect((await api.call("getSpend")).body.day.usd).toEqual({
    limit: 100,
    spent: 1.5,
    estimated: 0,
    held: 0,
    remaining: 98.5,
  });
  const { body } = await api.call("getSpend", { query: { tenant: "one" } });
  expect(body).toMatchObject({ tenant: "one", month: { usd: { limit: 10, spent: 0.75 } } });
});

test("breakers are listed, and reset by name or all at once", async () => {
  await api.finish("fail");
  const [flaky, shaky] = ["flaky", "shaky"].map((name) => ({ role: "desk", kind: "tool", name, state: "open" }));
  expect(await items("listBreakers")).toMatchObject([flaky, shaky]);
  expect((await api.call("resetBreakers", { json: { tool: "flakey" } })).outcome).toBe("400 unknown_tool");
  expect(await items("resetBreakers", { tool: "flaky" })).toMatchObject([flaky]);
  expect(await items("resetBreakers", {})).toMatchObject([shaky]);
  expect(await items("listBreakers")).toEqual([]);
});

test("a kill switch pauses its part until it is resumed", async () => {
  const parts = [{ model: "small-4.1" }, { role: "desk" }];
  for (const json of parts) expect((await api.call("kill", { json })).body.changed).toBe(true);
  expect(await items("listSwitches")).toEqual(parts);
  const params = { id: (await api.start("work")).runId };
  await eventually(async () => (await api.call("getRun", { params })).body.state).toBe("paused");

  for (const json of parts) expect((await api.call("resume", { json })).body.changed).toBe(true);
  expect((await api.call("getRun", { params, query: { waitMs: 30_000 } })).body.stopReason).toBe("done");
});

test.each([
  ["kill", { role: "dsek" }, "400 unknown_role"],
  ["kill", { roles: "desk" }, "400 invalid_request"],
  ["kill", { role: "" }, "400 invalid_request"],
  ["kill", { role: "desk", tool: "flaky" }, "400 invalid_request"],
  ["kill", undefined, "415 unsupported_media_type"],
  ["resume", { model: "large" }, "400 unknown_model"],
  ["terminate", { role: "desk" }, "400 invalid_request"],
])("%s with %j is refused, and stops nothing", async (name, json, outcome) => {
  expect((await api.call(name, { json })).outcome).toBe(outcome);
  expect(await items("listSwitches")).toEqual([]);
});

test("terminate ends every run, and leaves the fleet's switch on", async () => {
  const { runId } = await api.start("linger");
  expect((await api.call("terminate", { json: {} })).body).toEqual({ changed: true, live: 1 });
  expect((await api.client.run(runId).result()).stopReason).toBe("killed");
  expect(await items("listSwitches")).toEqual([{}]);
  await api.call("resume", { json: {} });
});

test("a tenant is erased, and its neighbour is not", async () => {
  const [gone, kept] = await Promise.all(
    ["gone", "kept"].map((tenant) => api.client.start("desk", "context", { tenant })),
  );
  expect((await api.call("eraseTenant", { params: { name: "gone" } })).outcome).toBe("204");
  await expect(gone.status()).rejects.toMatchObject({ code: "unknown_run" });
  expect((await kept.result()).stopReason).toBe("done");
});
