// The scenarios of test/store/scenarios.ts for storage and erasure.
import { openClient } from "@purser/client";
import { resumeErasures } from "@purser/store/erasure/erase";
import { Store } from "@purser/store/store";
import { expect, onTestFinished, vi } from "vitest";
import type { Scene } from "../store/scenarios.js";
import { agentsOf } from "../support/team.js";
import { countStubs, HOUR_MS, newFolder, objectsIn, settleStorage } from "./helpers.js";

export async function moved({ rig, client, store: { options }, serve }: Scene) {
  vi.stubEnv("PURSER_STORAGE", newFolder());
  const store = await Store.open(options);
  const reader = openClient(store);
  onTestFinished(() => store.close());
  await serve(agentsOf({ lead: () => "hello" }));
  const { id } = await client.start("lead", null);
  await client.run(id).result();
  const content = "x".repeat(3_000_000);
  const ref = await client.artifacts.put(content);
  await rig.moveClock(HOUR_MS + 1).then(() => settleStorage(store));

  expect(await countStubs(store)).toBe(1);
  expect((await reader.run(id).result()).output).toBe("hello");
  expect((await reader.artifacts.get(ref)) === content).toBe(true);
  await reader.run(id).delete();
  expect(Object.keys(objectsIn(store)).filter((path) => !path.includes("/artifacts/"))).toEqual([]);
}

export async function erased({ client, store }: Scene) {
  const run = await client.start("lead", null, { tenant: "acme" });
  await client.tenant("acme").erase();
  await resumeErasures(store, store.home);
  await expect(run.status()).rejects.toMatchObject({ code: "unknown_run" });
  await (await client.start("lead", null, { tenant: "acme" })).cancel();
}
