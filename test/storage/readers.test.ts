import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { callerOf, ROUTES, TOKENS } from "../api/helpers.js";
import { purgeAll } from "../support/shards.js";
import { agents, models } from "./fleet.js";
import { cool, countStubs, newFolder, sealedTest as test } from "./helpers.js";

test("each route that reads a sealed run, and its export, give the same once it has moved", async ({ rig }) => {
  const starting = callerOf(rig.spawn(["api", "--port", "0", "--fleet", rig.name], { PURSER_API_TOKENS: TOKENS }));
  await rig.localWorker(agents, { models });
  const run = await rig.client.start("lead", "hi", { tenant: "acme" });
  await run.result();
  await rig.moveClock(61_000).then(() => purgeAll(rig.store));
  const api = await starting;
  // Only a replay has a difference.
  const routes = ROUTES.filter(
    ({ method, path, name }) => method === "GET" && path.startsWith("/runs") && name !== "getDifference",
  );
  expect(routes.length).toBeGreaterThan(7);

  const [call] = await run.calls();
  async function ask({ name }) {
    const { status, body } = await api.call(name, { as: "acme", params: { id: run.id, call: call.id } });
    expect(status, name).toBe(200);
    return [name, typeof body === "string" ? body : { ...body, now: undefined }];
  }
  async function exported() {
    const folder = newFolder();
    expect(await rig.spawn(["export", run.id, "--out", folder, "--fleet", rig.name]).exited).toBe(0);
    return readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8").replace(/"exportedAt": \d+/, ""));
  }
  const read = () => Promise.all([exported(), ...routes.map(ask)]);
  const before = await read();
  await cool(rig);
  expect([await countStubs(rig.store), await read()]).toEqual([1, before]);
});
