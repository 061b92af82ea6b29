import { flipSwitch } from "@purser/store/fleet/controls";
import { advanceClock } from "@purser/store/fleet/upkeep";
import { file } from "purser";
import { expect, test, vi } from "vitest";
import { dumpOf, sealedFleet, traces } from "../sealing/helpers.js";
import { countStubs, HOUR_MS, newFolder, objectsIn, settleStorage } from "../storage/helpers.js";
import { collect } from "../support/eventually.js";
import { needsSandbox, scripted } from "./helpers.js";

needsSandbox();

const M = "MARKER-7c1e-the-dog-lay-on-it";
/** Enough for several artifacts, each of which moves to storage at once. */
const LINES = 80_000;

test("with keys, nothing that a command is given or makes can be read in Redis or in storage", async () => {
  vi.stubEnv("PURSER_STORAGE", newFolder());
  const agent = scripted("agent", { promptMs: 100 }, async (sh, ctx, shell) => {
    const begin = (command: string) => ctx.call(shell.runCommand, { command, background: true });
    const wait = ({ id }) => ctx.call(shell.readOutput, { id, wait: true });
    await ctx.call(shell.writeFile, { path: `written-${M}`, text: M });
    const long = await sh(`ln -s ${M} link; seq ${LINES} | sed s/$/${M}/ | tee big-${M}`);
    const page = await ctx.call(shell.readOutput, { id: long.id as string, offset: 2 ** 20 - 100 });
    const asking = await begin(`echo its >both-${M}; printf '${M}? '; read -t 40`);
    const { prompt } = await wait(asking);
    await ctx.call(shell.writeFile, { path: `both-${M}`, text: M });
    const { conflicts } = await ctx.call(shell.stopCommand, { id: asking.id as string });
    const { output } = await sh(`cat given-${M} written-${M}; readlink link; tail -n1 big-${M}`);
    const { ref } = await ctx.call(shell.readFile, { path: `big-${M}`, artifact: true });
    const doomed = await begin(`echo ${M}; sleep 40`);
    await ctx.waitFor("go");
    return { page: page.output, prompt, conflicts, output, ref, lost: await wait(doomed) };
  });
  const fleet = await sealedFleet([agent]);
  const [client, store] = [await fleet.client(), await fleet.open(fleet.key)];
  await settleStorage(store);
  const stopWorker = await fleet.worker();
  const files = [file({ data: Buffer.from(M), mediaType: "text/plain", filename: `given-${M}` })];
  const run = await client.start("agent", null, { files });
  for await (const { progress } of run.events()) if (progress?.bytes === `${M}\n`.length) break;
  await flipSwitch(store, { tool: "run_command" }, { on: true });
  await stopWorker();
  await flipSwitch(store, { tool: "run_command" }, { on: false });
  await fleet.worker();
  await run.emit("go");

  const { output, error } = await run.result();
  const whole = Array.from({ length: LINES }, (_, index) => `${index + 1}${M}\n`).join("");
  expect(error).toBeUndefined();
  expect(output).toMatchObject({
    page: whole.slice(2 ** 20 - 100, 2 ** 20 + 11_900),
    prompt: `${M}?`,
    conflicts: [`both-${M}`],
    output: `${M}${M}${M}\n${LINES}${M}\n`,
    lost: { stopped: "lost", output: `${M}\n` },
  });
  async function expectNoTrace() {
    const objects = objectsIn(store);
    expect(Object.keys(objects).length).toBeGreaterThan(3);
    const everything = `${await dumpOf(fleet)}${Object.entries(objects)}`;
    expect(traces(M).filter((text) => everything.includes(text))).toEqual([]);
  }
  await expectNoTrace();
  await advanceClock(store, HOUR_MS + 1);
  await settleStorage(store);
  expect(await countStubs(store)).toBe(1);
  await expectNoTrace();
  expect(String(Buffer.from(await client.artifacts.get(output.ref))) === whole).toBe(true);
  expect(JSON.stringify(await collect(run.events()))).toContain(M);
});
