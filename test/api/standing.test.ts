import { defineAgent } from "purser";
import { expect } from "vitest";
import { shell } from "../cli/helpers.js";
import { eventually } from "../support/eventually.js";
import { test } from "../support/rig.js";
import { callerOf, TOKENS } from "./helpers.js";

const sources = { good: { trust: 0.9 }, poor: { trust: 0.1 } };
/** Each is wrong on one question in so many. */
const PERIODS = { copier: 2, loner: 3, original: 2 };
const members = Object.entries(PERIODS).map(([role, period]) =>
  defineAgent({
    role,
    run: (_ctx, { number }) =>
      number % period === 0
        ? { conclusion: `secret myth ${number}`, evidence: [{ ref: "poor" }] }
        : { conclusion: `secret fact ${number}`, evidence: [{ ref: "good" }] },
  }),
);
const lead = defineAgent({
  role: "lead",
  delegates: members,
  async run(ctx, { number, options = { sources } }) {
    const claims = await Promise.all(members.map((member) => ctx.delegate(member, { number, text: "secret task" })));
    const given = options.sources ? claims : claims.map((claim) => Object.assign(claim, { evidence: [] }));
    const verdict = await ctx.arbitrate(given, { question: "secret question", askPerson: false, ...options });
    // One more suspension, so that the verdict is replayed too.
    await ctx.delegate(members[0], { number });
    return verdict;
  },
});

/** Those on which the three do not all agree. */
const DISPUTED = Array.from({ length: 96 }, (_, number) => number).filter((number) => [2, 3, 4].includes(number % 6));

async function open(rig) {
  await Promise.all([rig.localWorker([lead, ...members]), rig.local("supervisor")]);
  const settle = async (input) => (await rig.client.start("lead", input, { tenant: "secret-tenant" })).result();
  async function teach(numbers) {
    await Promise.all(numbers.map((number) => settle({ number })));
    await eventually(() => rig.client.standing()).toMatchObject({ agents: { loner: { cases: numbers.length } } });
    return rig.client.standing();
  }
  return { settle, teach };
}

test("a copier is found across runs, shown everywhere, and counted with its original on request", async ({ rig }) => {
  const { settle, teach } = await open(rig);
  const { purser } = shell({ PURSER_FLEET: rig.name });
  const api = await callerOf(rig.spawn(["api", "--port", "0", "--fleet", rig.name], { PURSER_API_TOKENS: TOKENS }));
  expect((await api.call("getStanding")).body).toEqual({ agents: {} });
  expect((await purser(["standing"])).stderr).toContain("No role has a record yet");

  const standing = await teach(DISPUTED);
  const roles = ["copier", "original"];
  expect(standing.collusion).toMatchObject({ tested: 3, pairs: [{ roles, cases: 48, sameMistakes: 32, share: 1 }] });
  expect((await api.call("getStanding")).body).toEqual(standing);
  expect((await api.call("getStanding", { as: "acme" })).outcome).toMatch(/^403/);
  const [table, json] = await Promise.all([purser(["standing"]), purser(["standing", "--json"])]);
  expect(table.stdout).toMatch(/^loner +48 +64% .*^copier and original +48 +32 +100% +0%$.*at most 1%/ms);
  expect(JSON.parse(json.stdout)).toEqual(standing);

  const vote = (options) => settle({ number: 1, options });
  expect((await vote({})).output).toMatchObject({ independentSources: 3 });
  expect((await vote({ collusion: true })).output).toMatchObject({ independentSources: 2, countedAsOne: [roles] });
  expect((await vote({ collusion: "yes" })).error).toMatchObject({ code: "invalid_option" });

  const kept = await rig.store.each(({ redis, prefix }) => redis.lrange(`${prefix}cases:verdict`, 0, -1));
  expect(kept.flat()).toHaveLength(DISPUTED.length);
  expect(JSON.stringify([kept, standing])).not.toContain("secret");
});

test("the same few tasks, run again and again, are no evidence of collusion", async ({ rig }) => {
  const { teach } = await open(rig);
  expect((await teach(DISPUTED.map((number) => number % 6))).collusion).toMatchObject({ tested: 0, pairs: [] });
});
