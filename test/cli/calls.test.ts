import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type Reply, stepper } from "../simulators/index.js";
import { HAS_TERMINAL, shell } from "./helpers.js";
import { SCHOLAR, scholarShell } from "./scholar-helpers.js";
import { screenAfter } from "./screen.js";

const ASK = ["run", SCHOLAR, "scholar"];
const found = (title: string): Reply["searches"] => [
  { query: "tides", sources: [{ url: `https://example.com/${title.length}`, title }] },
];

test("a pipe gets reasoning and sources on stderr, as text, without those of a reply that was reset", async () => {
  const { launch, provider } = await scholarShell();
  const first = stepper();
  const replies: Reply[] = [
    { searches: found("Lost"), text: "Wrong.", cut: "socket", pace: first.pace },
    { reasoning: { text: "Hm\u001b[2J.\nMoon?" }, searches: found("Tides\nRun: done"), text: "The moon." },
  ];
  provider.respond = () => replies.shift() as Reply;
  const { says, ended } = launch(ASK, "Why?");
  await first.send(2);
  await says(/Wrong/);
  first.finish();
  const { stdout, stderr } = await ended;

  expect(stdout).toBe("The moon.\n");
  expect(stderr).toContain("scholar (thinking) │ Hm\\u001b[2J.\nscholar (thinking) │ Moon?\nscholar │ The moon.\n");
  expect(stderr).toContain("Sources:\n  Tides\\nRun: done  https://example.com/15\nRun ");

  const [, id = "", spend = ""] = /^Run (\w+): done.*?; (.*)$/m.exec(stderr) ?? [];
  expect(spend).toMatch(/^[\d,]+ of [\d,]+ tokens \([\d,]+ estimated\), \$[\d.]+ \(\$[\d.]+ estimated\)$/);
  expect((await launch(["show", id]).ended).stdout).toContain(spend);
});

test.runIf(HAS_TERMINAL)("on a terminal reasoning gives way to the reply, and is never kept", async () => {
  const { launchOnTerminal, provider } = await scholarShell();
  const reply = stepper();
  provider.respond = () => ({
    reasoning: { text: "Pondering." },
    text: "Half an ans",
    finish: "length",
    pace: reply.pace,
  });
  const { says, ended } = launchOnTerminal(ASK);
  await reply.send();
  await says(/scholar \(thinking\) │ Pondering/);
  reply.finish();
  const screen = screenAfter((await ended).stdout);

  expect(screen.match(/Pondering|Half an ans|output_cut_off/g)).toEqual(["Half an ans", "output_cut_off"]);
});

test.runIf(HAS_TERMINAL)("reasoning that leads to a tool call is not kept on a terminal", async () => {
  const { launchOnTerminal, provider } = await scholarShell();
  provider.respond = ({ toolResults }) =>
    toolResults[0] ? { text: "Done." } : { reasoning: { text: "Pondering." }, toolCalls: [{ name: "scan" }] };
  const { says, ended } = launchOnTerminal(ASK);
  process.kill(Number((await says(/"pid":(\d+),/))[1]), "SIGUSR2");
  expect(screenAfter((await ended).stdout).match(/Pondering|Done/g)).toEqual(["Done"]);
});

test.for([
  ["length", "output_cut_off"],
  ["refusal", "model_refused"],
] as const)("a reply that ends with %s is shown once by run, and once by show", async ([finish, code]) => {
  const { purser, provider } = await scholarShell();
  provider.respond = () => ({ text: "Half an ans", finish });
  const ran = await purser(ASK, "Why?");
  const shown = await purser(["show", String(/Run (\w+) started/.exec(ran.stderr)?.[1])]);

  for (const { stdout, stderr } of [ran, shown]) {
    expect((stderr + stdout).match(/Half an ans/g)).toHaveLength(1);
    expect(stderr + stdout).toContain(code);
  }
});

test("a chat in a pipe, which streams nothing, prints a reply that was cut off", async () => {
  const { provider } = await scholarShell();
  provider.respond = () => ({ text: "Half an ans", finish: "length" });
  const env = { ANTHROPIC_API_KEY: "mock-key", ANTHROPIC_BASE_URL: provider.url };
  const { stdout, stderr } = await shell(env).purser(["demo", "support-desk", "--model", "anthropic:claude-haiku-4-5"]);
  expect((stderr + stdout).match(/.*Half an ans/g)).toEqual(["triage │ Half an ans"]);
});

test("a thread's cancelled reply stays in a pipe, and is not taken back", async () => {
  const { launch, provider } = await scholarShell();
  provider.respond = () => ({ text: "So far", stall: true });
  const { says, ended, child } = launch([...ASK, "--thread", "one"], "Why?");
  await says(/So far/);
  child.kill("SIGINT");
  const { stdout, stderr } = await ended;
  expect((stderr + stdout).match(/So far|Disregard/g)).toEqual(["So far"]);
});

test("a pipe gets few lines of a tool's progress, and every report counts a tool's and a step's cost", async () => {
  const { launch, purser, cwd } = shell();
  const { says, ended } = launch(["run", SCHOLAR, "scanner"]);
  process.kill(Number((await says(/"pid":(\d+)/))[1]), "SIGUSR2");
  const { stderr } = await ended;
  const id = String(/Run (\w+) started/.exec(stderr)?.[1]);

  expect(stderr.match(/(?<=scanner calls scan: \{"pid":\d+,).*/g)).toEqual([
    '"page":1,"note":"\\u009b2J\\nscanner: done"}',
  ]);
  expect(stderr).toMatch(/; 100 of 1,000,000 tokens, \$0.75, 1 of 1,000 tool calls$/m);
  const [analysis, show] = await Promise.all([
    purser(["analyze", id, "--json"]),
    purser(["show", id]),
    purser(["export", id]),
  ]);
  expect(JSON.parse(analysis.stdout)).toMatchObject({
    findings: [{ kind: "result_without_refs" }],
    by_agent: { scanner: { tokens: 100, usd: 0.75 } },
  });
  expect(show.stdout).toContain('"data": "(3,000 bytes, which --json has)"');
  const ledger = readFileSync(join(cwd, id, "ledger.jsonl"), "utf8")
    .trim()
    .split("\n");
  expect(ledger.map((line) => JSON.parse(line))).toMatchObject([
    { kind: "tool", name: "scan", amounts: { usd: 5e8, tokens: 70, toolCalls: 1 } },
    { kind: "step", name: "ocr", amounts: { usd: 2.5e8, tokens: 30 } },
  ]);
});

test.runIf(HAS_TERMINAL)("a terminal has one line for a running tool, until it ends", async () => {
  const { says, ended } = shell().launchOnTerminal(["run", SCHOLAR, "scanner"]);
  const { 1: pid, input } = await says(/"pid":(\d+),"page":50.*\r\n/);
  process.kill(Number(pid), "SIGUSR2");

  expect(screenAfter(input).match(/scanner calls scan.*/g)).toEqual([expect.stringContaining('50,"note":"\\u009b')]);
  expect(screenAfter((await ended).stdout)).not.toContain("calls scan");
});

test("check follows what a provider's tool lets in", async () => {
  const { stdout } = await shell().purser(["check", SCHOLAR, "--json"]);
  expect(JSON.parse(stdout).findings).toContainEqual(
    expect.objectContaining({ kind: "leak", untrusted: expect.objectContaining({ role: "scholar", tool: "search" }) }),
  );
});

test("show --calls prints each request once, with text that cannot pass for Purser's", async () => {
  const { launch, provider } = await scholarShell();
  const replies: Reply[] = [{ status: 500 }, { reasoning: { text: "Hm." }, text: "The moon.\nscholar → \u001b[2J" }];
  provider.respond = () => replies.shift() as Reply;
  const [, id = ""] = /^Run (\w+): done/m.exec((await launch(ASK, "Why?").ended).stderr) ?? [];
  const [{ stdout }, json] = await Promise.all(
    [[], ["--json"]].map((flags) => launch(["show", id, "--calls", ...flags]).ended),
  );

  expect(stdout.match(/^scholar → .*/gm)).toEqual([
    expect.stringMatching(/model \w+ \(failed, at 0.00 s, took/),
    expect.stringMatching(/\(done, attempt 2, /),
  ]);
  expect(stdout.match(/^ {2}settings +│/gm)).toHaveLength(1);
  expect(stdout).toMatch(/\d+ tokens in, \d+ out.*held .*\$.*; cost .*\$.*; finish reason: stop/);
  expect(stdout).toContain(
    "  user      │ Why?\n  reasoning │ Hm.\n  reply     │ The moon.\n            │ scholar → \\u001b[2J\n",
  );
  const calls = json.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(calls.map(({ state, request }) => [state, request.system ?? ""])).toEqual([
    ["failed", provider.calls[0].system],
    ["done", provider.calls[1].system],
  ]);
});
