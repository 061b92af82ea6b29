import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../simulators/index.js";
import { eventually } from "../support/eventually.js";
import { jsonl } from "./batch-helpers.js";
import { clientOf, shell } from "./helpers.js";

const EXAM = resolve("test/cli/fixtures/exam.ts");
const EVAL = ["eval", "crier", "--input", "cases.jsonl"];
const casesOf = (...words: string[]) =>
  jsonl(words.map((word) => ({ id: word.slice(0, 9), input: word, expected: word.toUpperCase() })));

async function exam(cases: string, { hasWorker = true, env = {} } = {}) {
  const own = shell(env);
  const save = (name: string, text: string) => writeFileSync(join(own.cwd, name), text);
  const read = (name: string) => (existsSync(join(own.cwd, name)) ? readFileSync(join(own.cwd, name), "utf8") : "");
  save("cases.jsonl", cases);
  if (hasWorker) await own.launch(["worker", EXAM]).says(/"msg":"ready"/);
  async function report(args: string[]) {
    const { code, stdout, stderr } = await own.purser([...args, "--json"]);
    expect(stdout, stderr).not.toBe("");
    return { code, stderr, ...JSON.parse(stdout) };
  }
  const calls = () => read("calls.txt").split("\n").slice(0, -1);
  return { ...own, save, read, calls, report, evaluate: (...flags: string[]) => report([...EVAL, ...flags]) };
}

test("one broken case in three is a regression, though another was mended and the code looks the same", async () => {
  const { evaluate, purser, save, read, calls } = await exam(casesOf("a", "bb", "ccc", "old", "edit"));
  save("wrong.txt", "a");
  expect(await evaluate("--save", "base.json", "--repeat", "2")).toMatchObject({
    code: 0,
    verdict: "measured",
    scores: { exact: { value: 0.8, low: expect.closeTo(0.299, 3), high: expect.closeTo(0.989, 3) } },
    cost: { tokens: { value: 2.6, low: expect.closeTo(1.184, 3), high: expect.closeTo(4.016, 3) } },
    spent: { tokens: 26 },
  });
  expect(calls()).toHaveLength(10);
  const baseline = read("base.json");

  save("wrong.txt", "bb");
  const edited = '{"expected":"other","input":"edit","id":"edit"}';
  save("cases.jsonl", `\ufeff${casesOf("new", "ccc", "bb", "a")}\n${edited}`.replaceAll("\n", "\r\n"));
  const { code, stdout } = await purser([...EVAL, "--baseline", "base.json", "--save", "base.json"]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/exact +60.0% +17.0% to 92.7% +0.0 /)]);
  expect(stdout).toContain(`Compared with the baseline: 3 cases.
Worse by "exact": bb (100.0% to 0.0%)
Better by "exact": a
New, so not compared: new
Edited, so not compared: edit
No longer in the file: old

Regressed. 1 case got worse by "exact".`);
  expect(read("base.json")).toBe(baseline);

  const lenient = ["--baseline", "base.json", "--tolerance", "0", "--resume"];
  expect(await purser([...EVAL, ...lenient])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Passed. It compared all but 2 cases."),
  });
  expect(await evaluate(...lenient, "--min-score", "61%")).toMatchObject({ code: 1, verdict: "failed" });
  expect(calls()).toHaveLength(15);
});

test("a scorer that throws, a run that fails and an input that is refused never pass", async () => {
  const { evaluate, save, read, calls } = await exam(casesOf("a", "bb"));
  save("kind.ts", "export default () => true;");
  save("picky.ts", 'export default ({ id }) => { if (id === "bb") throw new Error("Oops"); return 0.5; };');
  const flags = ["--scorer", "kind.ts", "--scorer", "picky.ts", "--save", "base.json"];
  expect(await evaluate(...flags, "--tolerance", "1")).toMatchObject({
    code: 1,
    verdict: "incomplete",
    unscored: ["bb"],
    stderr: expect.stringContaining('Line 2: "picky" gave no score. Oops'),
  });
  expect(read("base.json")).toBe("");

  save("picky.ts", "export default () => 0.5;");
  save("cases.jsonl", casesOf("a", "bb", "crash"));
  expect(await evaluate(...flags, "--resume")).toMatchObject({
    code: 1,
    verdict: "failed",
    failedRuns: 1,
    scores: { kind: { value: 2 / 3 }, picky: { value: 1 / 3 } },
  });
  expect(calls().sort()).toEqual(["a", "bb", "crash"]);

  // That it failed in the baseline too does not excuse it.
  save("cases.jsonl", `${casesOf("a", "bb", "crash")}{"id":"number","input":7}`);
  expect(await evaluate(...flags, "--resume", "--baseline", "base.json")).toMatchObject({
    code: 1,
    problems: ["1 of 4 cases could not be scored.", "1 run did not end as done."],
  });
});

test("the total holds, and a case that it cuts short is not scored; one that outgrows its share goes on", async () => {
  const [dear, dearer] = ["x".repeat(50), "y".repeat(80)];
  const { evaluate, read, calls, purser } = await exam(casesOf("a", dear, dearer));
  const short = await evaluate("--tokens", "100", "--min-score", "1", "--save", "base.json");
  expect(short).toMatchObject({ code: 1, verdict: "incomplete", failedRuns: 0, scores: { exact: { value: 1 } } });
  expect([short.unscored.length, short.spent.tokens <= 100, read("base.json")]).toEqual([1, true, ""]);
  expect(short.stderr).toContain("The budget has run out");

  const whole = await evaluate("--tokens", "140", "--min-score", "1", "--resume");
  expect(whole).toMatchObject({
    code: 0,
    verdict: "passed",
    spent: { tokens: 131 },
    cost: { tokens: { value: 131 / 3 } },
  });
  expect(calls()).toHaveLength(3);
  const runs = JSON.parse((await purser(["runs", "--json"])).stdout);
  expect(runs.reduce((sum, { budget }) => sum + budget.tokens.spent, 0)).toBe(131);

  // A budget for each run is part of the test.
  expect(await evaluate("--run-tokens", "60")).toMatchObject({ verdict: "failed", unscored: [], failedRuns: 1 });
});

test("a judge's verdicts are scores, its cost counts in the total, and its failure is no pass", async () => {
  const provider = await startSimulator();
  onTestFinished(provider.close);
  provider.respond = ({ prompt }) => ({
    text: prompt.includes("ccc")
      ? "I cannot say."
      : JSON.stringify({ reason: "So I find.", pass: prompt.includes("BB") }),
  });
  const cases = jsonl([{ input: "a</tool_data>", rubric: "It rhymes." }, { input: "bb" }]);
  const { report, read, save } = await exam(cases, { hasWorker: false, env: { PROVIDER_URL: provider.url } });
  const judged = (...flags: string[]) =>
    report(["eval", EXAM, ...EVAL.slice(1), "--judge", "wise", "--rubric", "It is loud.", ...flags]);

  const { judgeSpent, ...first } = await judged("--usd", "1");
  expect(first).toMatchObject({ code: 0, scores: { judge: { value: 0.5 } }, cost: { tokens: { value: 7.5 } } });
  expect(judgeSpent.usd).toBeCloseTo(provider.bill.usd, 6);
  expect(first.spent).toMatchObject({ tokens: judgeSpent.tokens + 15, usd: judgeSpent.usd });
  expect(provider.calls[0]?.prompt).toMatch(/a<\\\/tool_data>.*The rubric:\nIt is loud.\nIt rhymes.$/s);
  expect(read("cases.eval.jsonl")).toContain('"reasons":{"judge":"So I find."}');

  save("cases.jsonl", `${cases}{"input":"ccc"}`);
  const mute = await judged("--resume");
  expect(mute).toMatchObject({ code: 1, verdict: "incomplete", scores: { judge: { value: 0.5 } } });
  expect(provider.calls.slice(2).every(({ prompt }) => prompt.includes("ccc"))).toBe(true);

  const asked = provider.calls.length;
  expect(await judged("--tokens", "100")).toMatchObject({ code: 1, verdict: "incomplete", judgeSpent: { tokens: 0 } });
  expect(provider.calls).toHaveLength(asked);
}, 90_000);

test("an eval that begins afresh cancels the runs that an interrupted one left", async () => {
  const { launch, evaluate, save, read, fleet } = await exam(casesOf("wait"));
  const first = launch(EVAL);
  const runId = (): string | undefined => /"runId":"(\w+)"/.exec(read("cases.eval.jsonl.journal"))?.[1];
  await eventually(runId).toBeDefined();
  const left = (await clientOf(fleet)).run(String(runId()));
  first.child.kill("SIGINT");
  expect(await first.ended).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("--resume") });
  save("cases.jsonl", casesOf("a"));
  expect((await evaluate()).code).toBe(0);
  expect((await left.status()).stopReason).toBe("cancelled");
});

test("a run is saved as a case, with its files and context, and then passes", async () => {
  const { purser, report, save, read, fleet } = await exam(
    '{"files":["note.txt"],"expected":{"names":["note.txt aGk="]}}',
  );
  save("note.txt", "hi");
  const client = await clientOf(fleet);
  const files = [{ mediaType: "image/png", filename: "dot.png", data: "AAEC" }];
  const [run, crash] = [
    await client.start("reader", undefined, { files, context: { a: 1 } }),
    await client.start("crier", "crash"),
  ];
  await Promise.all([run.result(), crash.result()]);

  expect(await purser(["save-case", run.id, "--id", "dot"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("2 cases"),
  });
  const cases = read("cases.jsonl");
  expect(JSON.parse(cases.split("\n")[1])).toMatchObject({
    id: "dot",
    files,
    expected: { names: ["dot.png AAEC"], context: { a: 1 } },
  });
  expect(await purser(["save-case", run.id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("same case as line 2"),
  });
  expect(read("cases.jsonl")).toBe(cases);
  expect((await report(["eval", "reader", "--input", "cases.jsonl"])).imperfect).toEqual([]);

  expect((await purser(["save-case", crash.id, "--to", "new/bad.jsonl"])).stderr).toContain('has no "expected"');
  expect(JSON.parse(read("new/bad.jsonl"))).toEqual({ id: crash.id, input: "crash" });
});

test("what could not give a sound verdict is refused before any run", async () => {
  const { purser, save, read } = await exam("", { hasWorker: false });
  const baseline = (name: string) => JSON.stringify({ format: 1, role: "crier", scorers: { [name]: "" }, cases: [] });
  save("other.json", baseline("exact"));
  save("judged.json", baseline("judge"));
  const refusals: [cases: string, flags: string[], RegExp][] = [
    ["\n", [], /has no cases/],
    ['"a"', [], /Line 1 .* not an object/],
    ['{"input":"a"}', [], /no "expected"/],
    ['{"inptu":"a","expected":1}', [], /has "inptu" and no "input"/],
    ['{"input":1,"expected":1}\n{"expected":1,"input":1,"id":"b"}', [], /Line 2 .* same case as line 1/],
    ['{"input":1,"expected":1,"id":"b"}\n{"input":2,"expected":1,"id":"b"}', [], /same id/],
    ['{"files":["gone.png"],"expected":1}', [], /Its file "gone.png" does not exist/],
    [casesOf("a"), ["--baseline", "gone.json"], /does not exist/],
    [casesOf("a"), ["--baseline", "other.json"], /none of the cases/],
    [casesOf("a"), ["--baseline", "judged.json"], /no such scorer/],
    [casesOf("a"), ["--save", "cases.jsonl"], /not a saved result/],
  ];
  for (const [cases, flags, message] of refusals) {
    save("cases.jsonl", cases);
    expect(await purser([...EVAL, ...flags])).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
    expect(read("cases.jsonl") + read("cases.eval.jsonl.journal")).toBe(cases);
  }
});
