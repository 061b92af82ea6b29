import { expect, test } from "vitest";
import { jsonl } from "./batch-helpers.js";
import { shell } from "./helpers.js";
import { STUDY, study } from "./study-helpers.js";

const SCORER = "export default (task, { output }) => output === task.sum;";
const COMPARE = "compare --team team --single solo --input tasks.jsonl --input-field terms --scorer score.ts".split(
  " ",
);
const tasks = (count: number, sign = -1) =>
  Array.from({ length: count }, (_, at) => ({ terms: [at, sign], sum: at + sign }));

test("both sides get the same budget; runs are scored, costed and timed, and never paid for twice", async () => {
  const files = { "tasks.jsonl": jsonl([...tasks(8), ...tasks(2, 1)]), "score.ts": SCORER };
  const { purser, client, read, save, calls } = await study(files);

  const { code, stdout } = await purser([...COMPARE, "--run-tokens", "200", "--json"]);
  const { split, ...report } = JSON.parse(stdout);
  expect([code, report]).toMatchObject([
    0,
    {
      verdict: "team",
      team: { success: { value: 1 }, spent: { tokens: 700 }, ended: { done: 10 } },
      single: { success: { value: 0.2 }, spent: { tokens: 200 } },
      difference: { value: 0.8 },
      wins: { team: 8, single: 0 },
    },
  ]);
  const rows = read("tasks.compare.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const results = await Promise.all(rows.map(({ runId }) => client.run(runId).result()));
  expect(results.map(({ budget }) => budget.tokens.limit)).toEqual(Array(20).fill(200));
  const teamMs = rows.reduce((sum, { side, timing }) => sum + (side === "team" ? timing.elapsedMs : 0), 0);
  expect(report.team.meanMs).toBeCloseTo(teamMs / 10);
  expect(split.n).toBe(2);
  expect(split.p).toBeGreaterThan(0);

  const { runId, timing } = rows.find(({ side }) => side === "team");
  await purser(["export", runId, "--out", "exported"]);
  for (const source of [runId, "exported"]) {
    expect(JSON.parse((await purser(["advise", source, "--json"])).stdout)).toMatchObject({ n: 2, timing });
  }

  save("exported/events.jsonl", read("exported/events.jsonl").replace(/("at":\d+)(\d{3})/g, "$1.$2"));
  expect((await purser(["advise", "exported"])).stderr).toMatch(/Line 1 .*expected milliseconds/);

  // A scorer that fails on one task withholds the verdict, and costs no run.
  save("score.ts", 'export default (task, { output }) => (task.sum === 6 ? "yes" : output === task.sum);');
  const flawed = await purser([...COMPARE, "--run-tokens", "200"]);
  expect(flawed).toMatchObject({ code: 1, stdout: expect.stringContaining("There is no verdict") });
  expect(flawed.stderr).toMatch(/Line 8: the scorer failed.*must give a boolean/);
  expect(calls()).toHaveLength(20);

  // At a budget that only the single agent can work in, the team's runs count as failures.
  save("score.ts", "export default () => true;");
  const tight = await purser([...COMPARE, "--run-tokens", "40"]);
  expect(tight.stdout).toMatch(/Success +0.0% +100.0%.*10 budget_exhausted +10 done.*single agent scores higher/s);
});

test.for([
  [{ "tasks.jsonl": `${jsonl(tasks(2))}{oops\n` }, /Line 3 of "tasks.jsonl": It is not JSON/],
  [{ "tasks.jsonl": '{"sum":1}\n' }, /Line 1 .* no field "terms"/],
  [{ "tasks.jsonl": "\n" }, /has no tasks/],
  [{ "score.ts": "export const score = 1;" }, /exports no function/],
  [{ "score.ts": "\nexport default (" }, /does not load: .*score.ts:2/],
  [{ "score.ts": Buffer.from(`${SCORER} // é`, "latin1") }, /--scorer "score.ts" is not UTF-8/],
  [{ "tasks.compare.jsonl": "mine" }, /exists, with no/],
])("a bad file is refused before any run starts: %o", async ([files, message]) => {
  const all = { "tasks.jsonl": jsonl(tasks(2)), "score.ts": SCORER, ...files };
  const { purser, read } = await study(all, { hasWorker: false });
  expect(await purser(COMPARE)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect(read("tasks.compare.jsonl") + read("tasks.compare.jsonl.journal")).toBe(files["tasks.compare.jsonl"] ?? "");
});

test("advise takes figures, with no Redis", async () => {
  const { purser } = shell({ REDIS_URL: "not a URL" });
  const advise = (line: string) => purser(["advise", ...line.split(" ")]);

  expect((await advise("--p 20% --kappa 0.05 --n 4")).stdout).toMatch(
    /^Splitting does not pay: κ = 0.05 is not under p\/n = 0.05.\n.*100% of one agent's time.\nThe best n is 2, .* 95% /,
  );
  expect(await advise("--p 20 --kappa 0.05 --n 4")).toMatchObject({ code: 2, stderr: expect.stringContaining("20%") });
  expect(await advise("--p 0.2")).toMatchObject({ code: 2, stderr: expect.stringContaining("Give all of") });
});

test("a comparison that is interrupted resumes, and starts no run twice", async () => {
  const files = { "tasks.jsonl": jsonl(tasks(2)), "score.ts": SCORER };
  const { launch, purser, calls } = await study(files, { hasWorker: false });
  const first = launch(COMPARE);
  await first.says(/No worker is taking the turns/);
  first.child.kill("SIGINT");
  expect(await first.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("2 runs in flight") });

  const { code, stdout } = await purser([...COMPARE, STUDY]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("2 tasks cannot tell them apart")]);
  expect(calls().sort()).toEqual(["solo", "solo", "team", "team"]);
});

test.for([false, true])("runs of other code are not reused (deployed: %s)", async (isDeployed) => {
  const fleetWith = (sum: string) => `import { defineAgent, defineFleet } from "purser";
    const agents = ["team", "solo"].map((role) => defineAgent({ role, run: (_, [a, b]) => ${sum} }));
    export default defineFleet({ name: process.env.FLEET_NAME, agents });`;
  const { purser, save } = await study({ "tasks.jsonl": jsonl(tasks(1)), "score.ts": SCORER }, { hasWorker: false });
  const scores = [];
  for (const sum of ["a - b", "a + b"]) {
    save("fleet.ts", fleetWith(sum));
    if (isDeployed && scores.length === 0) await purser(["register", "fleet.ts"]);
    scores.push(JSON.parse((await purser([...COMPARE, "fleet.ts", "--json"])).stdout).team.success.value);
  }

  expect(scores).toEqual([0, 1]);
});
