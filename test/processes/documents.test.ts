import { expect } from "vitest";
import { gate } from "../support/gate.js";
import { test } from "../support/rig.js";
import { outputOf } from "../support/team.js";

const fleet = new URL("./document-fleet.ts", import.meta.url);

test("a worker that is killed in the middle of an edit loses none and repeats none", async ({ rig }) => {
  const held = gate();
  rig.service.respond = () => {
    if (rig.service.calls.length !== 15) return "ok";
    held.open();
    return gate().opened;
  };
  const doomed = await rig.worker(fleet);
  const names = ["a", "b", "c", "d"];
  const run = await rig.client.start("lead", names);
  await held.opened;
  await doomed.kill();
  await rig.expireLeases();
  await rig.workers(2, fleet);

  const section = (name) => [...Array(10).keys()].map((line) => `${name} ${line}\n`).join("");
  const text = names.map((name) => `${section(name)}end of ${name}\n`).join("");
  expect(await outputOf(run)).toEqual({ text, version: 41 });
  expect(await run.board()).toMatchObject({ entries: [{ kind: "document", value: text }], conflicts: [] });
  const checked = rig.service.calls.map(({ args }) => args);
  expect([checked.length, checked[15], checked.at(-1)]).toEqual([41, checked[14], text]);
});
