import { defineAgent } from "purser";
import { expect } from "vitest";
import { collect, eventually } from "../support/eventually.js";
import { gate } from "../support/gate.js";
import { expectAccessible } from "./accessible.js";
import { card, goTo, test, textsOf } from "./helpers.js";

const MINUTE_MS = 60_000;
const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test("each wait has its true time and outcome, live and afterwards, on the page and in `purser analyze`", async ({
  rig,
  visit,
}) => {
  const [answer, release, finish] = [gate(), gate(), gate()];
  const expert = defineAgent({
    role: "expert",
    async run(ctx) {
      const lease = await ctx.board.lease("<b>desk</b>", { ttlMs: 30 * MINUTE_MS });
      const letters = [await ctx.receive(), await ctx.receive(), await ctx.receive()];
      await ctx.step("think", () => answer.opened);
      // The last of these is too late.
      for (const letter of letters) await letter.reply("Yes.");
      await ctx.step("tidy", () => release.opened);
      await lease.release();
    },
  });
  const lead = defineAgent({
    role: "lead",
    delegates: [expert],
    async run(ctx) {
      const child = await ctx.spawn(expert, null);
      await ctx.board.watch("<b>desk</b>", { afterVersion: 0 });
      await Promise.allSettled([
        ctx.ask("expert", "One?", { timeoutMs: 20 * MINUTE_MS }),
        ctx.ask("expert", "Two?", { timeoutMs: 20 * MINUTE_MS }),
        ctx.ask("expert", "Quick?", { timeoutMs: MINUTE_MS }),
        ctx.ask("nobody", "Hello?", { timeoutMs: MINUTE_MS }),
        ctx.board.lease("<b>desk</b>"),
      ]);
      await child.result();
      await ctx.step("sum up", () => finish.opened);
    },
  });
  await rig.localWorker([lead, expert]);
  const run = await rig.client.start("lead");
  await eventually(() => rig.envelopes(run, "confirm")).toHaveLength(3);

  const page = await visit(`/runs/${run.id}/analysis?agent=lead`);
  const table = card(page, "Who waited on whom").locator("tbody tr");
  const panel = card(page, "Waited for").getByRole("listitem");
  const some = "[1-9][\\d.]* m?s";
  await textsOf(table).toEqual(
    expect.arrayContaining(
      [
        `@client lead ${some} 1 still waiting`,
        `lead expert ${some} 4 still waiting`,
        `lead nobody ${some} 1 still waiting`,
        `lead expert for the lease <b>desk</b> ${some} 1 still waiting`,
      ].map((row) => expect.stringMatching(new RegExp(`^${row}$`))),
    ),
  );
  await textsOf(panel).toEqual(Array(5).fill(expect.stringContaining("waiting for")));

  await rig.advanceClock(MINUTE_MS);
  await rig.moveClock(MINUTE_MS);
  answer.open();
  await eventually(() => rig.envelopes(run, "confirm")).toHaveLength(6);
  await rig.moveClock(MINUTE_MS);
  release.open();
  finish.open();
  await run.result();

  await textsOf(panel).toEqual(
    expect.arrayContaining(
      like(
        /^expert answered in 2 min/,
        /^expert timed out after 1 min/,
        /^nobody timed out after 1 min/,
        /^the lease <b>desk<\/b>, held by expert granted after 3 min/,
      ),
    ),
  );
  await textsOf(table).toEqual(
    like(
      /^@client lead 3 min \d+ s 1 answered$/,
      /^lead expert 3 min \d+ s 3 answered 1 timed out$/,
      /^lead expert for the lease <b>desk<\/b> 3 min \d+ s 1 granted$/,
      /^lead nobody 1 min \d+ s 1 timed out$/,
    ),
  );
  await expectAccessible(page);

  await goTo(page, `/runs/${run.id}/timeline`);
  const widthOf = async (look: string) => (await page.locator(`.track > .${look}`).first().boundingBox())?.width ?? 0;
  const [timedOut, answered, leased] = [await widthOf("in-vain"), await widthOf("asking"), await widthOf("lease")];
  expect([timedOut / leased < answered / leased, answered / leased < 1, timedOut > 2]).toEqual([true, true, true]);

  const shown = await (await fetch(new URL(`/internal/runs/${run.id}/analysis`, page.url()))).json();
  const analyze = rig.spawn(["analyze", run.id, "--fleet", rig.name, "--json"]);
  await analyze.exited;
  expect(JSON.parse(analyze.lines.join("\n")).waits).toEqual(shown.waits);
  const blocked = (await collect(run.events())).filter(({ type }) => type === "blocked");
  expect(blocked.map(({ outcome }) => outcome)).toEqual([undefined, undefined, "timed_out", "timed_out", "granted"]);
});

test("a task that ended in an error is not counted as answered", async ({ rig, visit }) => {
  const clerk = defineAgent({ role: "clerk", run: (_, isAble) => isAble || Promise.reject(new Error("No.")) });
  const boss = defineAgent({
    role: "boss",
    delegates: [clerk],
    run: (ctx) => Promise.allSettled([false, true].map((isAble) => ctx.delegate(clerk, isAble))).then(() => "done"),
  });
  await rig.localWorker([boss, clerk]);
  const run = await rig.client.start("boss");
  await run.result();

  const page = await visit(`/runs/${run.id}/analysis`);
  await textsOf(page.getByRole("row")).toContainEqual(expect.stringMatching(/^boss clerk [\d.]+ m?s 1 failed$/));
});
