import { defineAgent, type Run } from "purser";
import { debate, groupChat } from "purser/teams";
import { scriptedModel, type TestFleet } from "purser/testing";
import { describe, expect, test } from "vitest";
import { launch, runOnce } from "../support/in-process.js";
import { broken, claim, claimant, echo, sources } from "./members.js";

const role = "team";
const arbiter = { sources };
const opposed = (): ReturnType<typeof claimant>[] => [
  claimant("a", claim("10s", "primary")),
  claimant("b", claim("30s", "legacy")),
];
const tied = (): ReturnType<typeof claimant>[] => [claimant("a", claim("keep")), claimant("b", claim("delete"))];

/** Answers every question for a person, and gives their number. */
async function decideAll({ client }: TestFleet, run: Run, decision: { approved: boolean; result?: string }) {
  let asked = 0;
  for await (const event of run.events()) {
    if (event.type !== "approval") continue;
    asked++;
    await client.approvals.decide(event.id, decision);
  }
  return asked;
}

describe("debate", () => {
  test("it stops when the verdict is stable, and a member hears the verdict but no rival claim", async () => {
    const a = claimant("a", claim("10s", "primary"), claim("10s", "primary", "secondary"));
    const team = debate({ role, members: [a, claimant("b", claim("30s", "legacy"))], arbiter, maxRounds: 5 });
    expect((await runOnce([team], { input: "Timeout?" })).output).toMatchObject({
      conclusion: "10s",
      evidence: [{ ref: "primary" }, { ref: "secondary" }],
      rounds: 2,
      stoppedBy: "stable",
    });
    expect(a.heard).toEqual(["Timeout?", expect.stringMatching(/^(?!.*30s).*10s.*legacy, primary/s)]);
  });

  test("its output has no quote that may have failed verify", async () => {
    const quoting = (quote) => ({ conclusion: "10s", evidence: [{ ref: "primary", quote }] });
    const members = [claimant("a", quoting("Made up.")), claimant("b", quoting("It is 10s."))];
    const verify = (_ref, _claim, { quote }) => quote === "It is 10s.";
    const { output } = await runOnce([debate({ role, members, arbiter: { sources, verify } })]);
    expect(output.evidence).toEqual([{ ref: "primary" }]);
  });

  test("members that agree at once are not asked again, unless on one weak source", async () => {
    const agreeing = (ref: string) =>
      ["a", "b"].map((name) => claimant(name, claim("10s", ref), claim("10s", "primary")));
    const sound = await runOnce([debate({ role, members: agreeing("primary"), arbiter })]);
    const suspect = await runOnce([debate({ role, members: agreeing("legacy"), arbiter })]);
    expect([sound.output, suspect.output]).toMatchObject([{ rounds: 1 }, { rounds: 2 }]);
  });

  test("it stops when no new ref appears, and only then asks a person", async () => {
    const members = [claimant("a", claim("10s", "x")), claimant("b", claim("30s", "y"))];
    const fleet = await launch([debate({ role, members, maxRounds: 5 })]);
    const run = await fleet.client.start(role, "Timeout?");
    expect(await decideAll(fleet, run, { approved: true, result: "20s" })).toBe(1);
    expect((await run.result()).output).toMatchObject({ conclusion: "20s", rounds: 2, stoppedBy: "no_new_refs" });
  });

  test.each([
    ["is not paid to hear the same claims again", claim("10s", "x"), 2],
    ["hears claims that have changed", claim("10s", "x", "z"), 4],
  ])("the judge %s", async (_, second, calls) => {
    let asked = 0;
    const large = scriptedModel(() => ({ text: JSON.stringify({ winner: asked++ % 2 ? "B" : "A", refs: ["x"] }) }));
    const members = [claimant("a", claim("10s", "x"), second), claimant("b", claim("30s", "y"))];
    const { output } = await runOnce([debate({ role, members, arbiter: { judge: "large" } })], {
      models: { large: { model: large } },
    });
    expect([output, asked]).toMatchObject([{ conclusion: "10s", rounds: 2, stoppedBy: "stable" }, calls]);
  });

  test("it stops at the round cap while the lead still changes", async () => {
    const a = claimant("a", claim("1", "one"), claim("2", "two"), claim("3", "three"), claim("4", "four"));
    const sources = (ref: string): { trust: number } => ({ trust: ref === "legacy" ? 0.05 : 1 });
    const team = debate({ role, members: [a, claimant("b", claim("0", "legacy"))], arbiter: { sources } });
    expect((await runOnce([team])).output).toMatchObject({ conclusion: "3", rounds: 3, stoppedBy: "max_rounds" });
  });

  test("it stops when the money runs out, and answers from the claims that it has", async () => {
    const team = debate({ role, members: opposed(), arbiter });
    const { output } = await runOnce([team], { budget: { tokens: 25 } });
    expect(output).toMatchObject({ conclusion: "10s", stoppedBy: "budget" });
    expect((await runOnce([team], { budget: { tokens: 5 } })).stopReason).toBe("budget_exhausted");
  });

  test("a verdict that the person refuses leaves no winner", async () => {
    const fleet = await launch([debate({ role, members: tied(), maxRounds: 1 })]);
    const run = await fleet.client.start(role, "Keep?");
    await decideAll(fleet, run, { approved: false });
    expect(await run.result()).toMatchObject({ error: { code: "undecided" }, partial: { rounds: 1 } });
  });

  test("plain text is a conclusion, and a member that fails is left out unless all do", async () => {
    const says = (name: string, text: string) => defineAgent({ role: name, run: () => text });
    const team = debate({ role, members: [says("a", "yes"), says("b", "yes"), broken("c")] });
    expect((await runOnce([team])).output).toMatchObject({ conclusion: "yes" });
    const { error } = await runOnce([debate({ role, members: [broken("a"), broken("b")] })]);
    expect(error?.message).toMatch(/^[ab] broke$/);
  });
});

describe("groupChat", () => {
  const [a, b] = [echo("a"), echo("b")];

  test("members speak in turn up to maxRounds, each hearing the chat", async () => {
    const { output } = await runOnce([groupChat({ role, members: [a, b], maxRounds: 2 })], { input: "x" });
    expect(output).toBe("b(x\n\n[a]\na(x))");
  });

  test("a long chat that says the same is not taken for a message loop", async () => {
    const members = ["a", "b"].map((name) => defineAgent({ role: name, run: () => "same" }));
    const { output, agents } = await runOnce([groupChat({ role, members, maxRounds: 26 })]);
    expect([output, agents.length]).toEqual(["same", 27]);
  });

  test("the policy picks speakers and ends the chat; the tie-breaker speaks only if it is cut off", async () => {
    const speaker = ({ round }: { round: number }): string | null => (round < 4 ? "b" : null);
    const speakers = async (maxRounds: number): Promise<string> => {
      const { agents } = await runOnce([
        groupChat({ role, members: [a, b], speaker, tieBreaker: echo("t"), maxRounds }),
      ]);
      return agents.map((agent) => agent.role).join(" ");
    };
    expect([await speakers(9), await speakers(2)]).toEqual(["team a b b", "team a b t"]);
  });

  test("an agent that picks speakers can end the chat", async () => {
    const speaker = defineAgent({ role: "chair", run: () => '{"value":null}' });
    expect((await runOnce([groupChat({ role, members: [a, b], speaker })], { input: "x" })).output).toBe("a(x)");
  });

  test("a policy that changes its argument changes nothing that a replay would miss", async () => {
    const speaker = ({ notes }: { notes: { from: string }[] }): string => (notes.pop()?.from === "a" ? "b" : "a");
    const { output } = await runOnce([groupChat({ role, members: [a, b], speaker, maxRounds: 2 })], { input: "x" });
    expect(output).toBe("b(x\n\n[a]\na(x))");
  });

  test("conflicting claims reach a speaker only as a verdict, and a new claim withdraws the old", async () => {
    const first = claimant("a", claim("10s", "primary"), claim("15s", "primary"));
    const team = groupChat({ role, members: [first, claimant("b", claim("30s", "legacy"))], arbiter });
    expect((await runOnce([team], { input: "Timeout?" })).output).toMatchObject({ conclusion: "15s" });
    expect(first.heard[1]).toMatch(/^(?!.*30s).*\[arbiter\].*10s/s);
  });

  test("the tie-breaker settles a tie, but not one that only a person may", async () => {
    const tieBreaker = claimant("chair", claim("delete"));
    const team = groupChat({ role, members: tied(), tieBreaker });
    expect((await runOnce([team])).output).toMatchObject({ conclusion: "delete" });
    const careful = { irreversible: ["delete"], askPerson: false };
    const { error } = await runOnce([groupChat({ role, members: tied(), tieBreaker, arbiter: careful })]);
    expect(error?.code).toBe("undecided");
  });

  test("a speaker that fails ends the chat, which is its partial result", async () => {
    const result = await runOnce([groupChat({ role, members: [a, broken("c")] })], { input: "x" });
    expect(result).toMatchObject({ stoppedAgent: "c", partial: [{ from: "a", output: "a(x)" }] });
  });
});
