import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { analyzeLog, type LogAnalysis } from "@purser/analysis";
import { describe, expect } from "vitest";
import runawayFleet from "../../examples/runaway/fleet.js";
import { crashed, sound } from "../analysis/chats.js";
import { groupthink, jsonl, logOf, runaway, type Step } from "../analysis/logs.js";
import { test } from "../support/rig.js";
import { type Ended, shell } from "./helpers.js";

const parsed = ({ stdout }: Ended): LogAnalysis => JSON.parse(stdout);

/** With a REDIS_URL that would be refused, since a file needs none. */
function analyze(content: string | Buffer, ...flags: string[]): Promise<Ended> {
  const { cwd, purser } = shell({ REDIS_URL: "none" });
  writeFileSync(join(cwd, "log.jsonl"), content);
  return purser(["analyze", "log.jsonl", ...flags]);
}

describe("a run", () => {
  test("of the groupthink demo is traced to the hint in its first handoff, from Redis and from an export", async () => {
    const { purser, cwd } = shell({ PURSER_FLEET: "api-timeout" });
    const { runId } = JSON.parse((await purser(["demo", "groupthink", "--json"])).stdout);
    const [live] = await Promise.all([purser(["analyze", runId, "--json"]), purser(["export", runId, "--out", "a"])]);
    const [first] = readFileSync(join(cwd, "a/events.jsonl"), "utf8").split("\n");

    expect(parsed(live).first_error).toMatchObject({
      msg_id: JSON.parse(first as string).msg_id,
      kind: "handoff",
      assumption: { field: "input.hint", value: "30s" },
      path: [{ recipient: "lead" }, { kind: "handoff", sender: "lead" }, { kind: "result" }],
      caught_by: { kind: "decision" },
    });
    expect(parsed(live).findings.filter(({ kind }) => kind === "books")).toEqual([]);
    expect(parsed(await purser(["analyze", "a", "--json"]))).toEqual(parsed(live));

    const events = join(cwd, "a/events.jsonl");
    writeFileSync(events, readFileSync(events, "utf8").replace('"tokens":22', '"tokens":2'));
    expect((await purser(["analyze", "a"])).stdout).toMatch(/books .*lead add up to 36 tokens, but the ledger has 56/);
  });

  test("that ran away with no watchdog shows the cycle, 100 tokens for each worker and 34 for the lead", async ({
    rig,
  }) => {
    await rig.localWorker([...runawayFleet.agents], { limits: runawayFleet.limits });
    const run = await rig.client.start("lead", { question: "timeout?" });
    await run.result();
    const { purser } = shell({ PURSER_FLEET: rig.name });

    expect(parsed(await purser(["analyze", run.id, "--json"]))).toMatchObject({
      cycle: ["worker-a", "worker-b", "worker-a"],
      kinds: { confirm: 8, breaker: 1 },
      by_agent: { lead: { tokens: 34 }, "worker-a": { tokens: 100 }, "worker-b": { tokens: 100 } },
    });
    expect(await purser(["analyze", "nope"])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/no file "nope".*has no run/),
    });
  });

  test("of a healthy example has no warning", async () => {
    const { purser } = shell({ PURSER_FLEET: "fact-check" });
    const { runId } = JSON.parse((await purser(["demo", "fact-check", "--json"])).stdout);
    expect((await purser(["analyze", runId])).stdout).toContain("No errors or warnings.");
  });
});

describe("a file", () => {
  test("is explained in words, or drawn", async () => {
    const [told, drawn] = await Promise.all([analyze(jsonl(groupthink())), analyze(jsonl(runaway()), "--mermaid")]);
    expect(told.code).toBe(0);
    expect(told.stdout).toMatch(/First error\n {2}The hint "30s" .* from supervisor to worker-a/);
    expect(told.stdout).toMatch(/Came in at +seq 1\n.*check \(seq 1\).*supervisor \(seq 5\).*\[seq \d\]/s);
    expect(told.stdout).toMatch(/supervisor +56 +47%/);
    expect(drawn.stdout).toMatch(/^flowchart LR\n.*linkStyle/s);
  });

  test("with no seq, or with several runs, has its envelopes named by id", async () => {
    for (const log of [groupthink().map(({ seq: _, ...rest }) => rest), [...groupthink(), ...groupthink("s")]]) {
      expect((await analyze(jsonl(log))).stdout).toMatch(/Came in at +[rs]-1\n.*\[[rs]-\d\]/s);
    }
  });

  test("with a ledger has its cost, each role's share of that, and only the handoffs that lost something", async () => {
    const { cwd, purser } = shell({ REDIS_URL: "none" });
    const log = logOf([
      ["@client", "handoff", "lead", { input: { task: "Look", unit: "s" } }],
      ["lead", "handoff", "cheap", { input: { task: "Look", unit: "s" } }, { cause: 1 }],
      ["lead", "handoff", "dear", { input: { task: "Look" } }, { cause: 1 }],
      ...["cheap", "cheap#2", "dear"].map((id): Step => [id, "result", "lead", {}, { tokens: 10 }]),
    ]);
    const agents = Object.entries({ cheap: 0.05, "cheap#2": 0.05, dear: 0.9 }).map(([id, usd]) => ({
      id,
      spent: { tokens: 10, usd },
    }));
    writeFileSync(join(cwd, "events.jsonl"), jsonl(log));
    writeFileSync(join(cwd, "meta.json"), JSON.stringify({ status: { endedAt: 1, agents } }));
    const { stdout } = await purser(["analyze", "."]);

    expect(stdout).toContain("30 tokens, $1.0000:");
    expect(stdout).toMatch(/dear +10 +\$0.9000 +90% .*\n {2}cheap × 2 +20 +\$0.1000 +10%/);
    expect(stdout).toMatch(/LEFT OUT\n {2}lead → dear .* unit\n$/);
  });

  test("with many instances has its spend by role, and its names cannot steer the terminal", async () => {
    const log = logOf(
      Array.from({ length: 30 }, (_, n) => [`\u001b[2Jreader#${n}`, "result", "lead", {}, { tokens: 5 }]),
    );
    const { stdout } = await analyze(jsonl(log));
    expect(stdout).toMatch(/reader × 30 +150 +100%/);
    expect(stdout).not.toContain("\u001b");
  });

  test("with a BOM, CRLF, blank lines, long lines and no last newline, backwards, gives the same", async () => {
    const log = groupthink("é", { hint: "30s", notes: "ü".repeat(100_000) });
    const messy = `\ufeff${jsonl(log.toReversed()).trimEnd().replaceAll("\n", "\r\n \r\n")}`;
    expect(parsed(await analyze(messy, "--json"))).toEqual(await analyzeLog(log));
  });

  test("has each broken line named, and the rest read", async () => {
    const [first] = runaway();
    const broken = [
      '{"secret": ',
      "[]",
      JSON.stringify({ ...first, sender: null }),
      JSON.stringify({ ...first, tokens: "many" }),
      `{"payload":${"[".repeat(20_000)}${"]".repeat(20_000)},"msg_id":"x","sender":"a","kind":"result"}`,
      `"${"x".repeat(16 * 1024 * 1024)}"`,
      "\xff",
    ];
    const ended = await analyze(Buffer.from(`\n${broken.join("\n")}\n${jsonl(runaway())}`, "latin1"), "--json");
    const { findings, ...rest } = parsed(ended);

    expect(await analyzeLog(runaway())).toMatchObject(rest);
    const causes = ["not JSON", "not a JSON object", 'no "sender"', '"tokens" must be', "nested", "16 MiB", "UTF-8"];
    expect(findings.filter(({ kind }) => kind === "broken_line")).toMatchObject(
      causes.map((cause, index) => ({ line: index + 2, message: expect.stringContaining(cause) })),
    );
    expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining("Line 2 was skipped") });
    expect(ended.stdout + ended.stderr).not.toContain("secret");
  });

  test("can be piped in, and leaves no copy", async () => {
    const temporary = shell().cwd;
    const { cwd, paste } = shell({ TMPDIR: temporary });
    writeFileSync(join(cwd, "log.jsonl"), jsonl(groupthink()));
    expect(parsed(await paste("cat log.jsonl | purser analyze - --json")).first_error?.msg_id).toBe("r-1");
    expect(readdirSync(temporary)).toEqual([]);
  });

  test("of chats has a line for each finding, and the wrong flags get the right ones", async () => {
    const move = [
      { role: "assistant", tool_calls: [{ id: "1", function: { name: "search", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "1", content: "none" },
    ];
    const chats = `${jsonl([{ turns: move }])}\n${jsonl([{ turns: [...move, ...move, ...move] }])}`;
    const [right, noFormat, noField] = await Promise.all([
      analyze(chats, "--format", "chat", "--messages-field", "turns", "--json"),
      analyze(chats),
      analyze(chats, "--format", "chat"),
    ]);
    expect(parsed(right)).toMatchObject({ runs: 2, messages: 8, findings: [{ kind: "spinning", line: 3 }] });
    for (const ended of [noFormat, noField]) {
      expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining('--messages-field "turns"') });
    }
  });

  test("of named speakers is read with no flag, as one document, a bare list, or a message on each line", async () => {
    const { history } = crashed();
    const forms = [
      `\ufeff${JSON.stringify(crashed(), null, 4).replaceAll("\n", "\r\n")}`,
      JSON.stringify(crashed()),
      JSON.stringify([crashed()], null, 2),
      JSON.stringify([{ messages: history }]),
      JSON.stringify(history, null, 2),
      jsonl(history),
    ];
    for (const ended of await Promise.all(forms.map((form) => analyze(form, "--json")))) {
      expect(parsed(ended)).toMatchObject({ runs: 1, messages: 5, findings: [] });
      expect(parsed(ended).suspects[0]).toMatchObject({ agent: "Coder", step: 1, signal: "traceback" });
    }
  });

  test("that is a list of envelopes gives what its lines would, and one that is cut short says so", async () => {
    const [whole, line] = [JSON.stringify(groupthink(), null, 2), JSON.stringify(groupthink())];
    const [cut, ...read] = await Promise.all([whole.slice(0, -9), whole, line].map((log) => analyze(log, "--json")));
    for (const ended of read) expect(parsed(ended)).toEqual(await analyzeLog(groupthink()));
    expect(cut).toMatchObject({ code: 2, stderr: expect.stringContaining("is not valid JSON") });
  });

  test("has its suspects told with how sure each is, and their words cannot steer the terminal", async () => {
    const hostile = JSON.stringify(crashed()).replaceAll(/Coder|litres/g, "$&\\u001b[2J\\u009b\\u202e");
    const [bad, good] = await Promise.all([analyze(hostile), analyze(JSON.stringify(sound()))]);
    expect(bad.stdout).toMatch(
      /do not prove .*\n {2}1\. step 1: Coder.*\n +traceback; a guess .*\n +step 2: "KeyError/,
    );
    expect(bad.stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(bad.stdout).not.toContain("No errors");
    expect(good.stdout).toMatch(/No errors or warnings\.\n\nSuspects\n {2}No step shows a sign of error\./);
  });

  test("that is missing, or a folder that is no export, is refused", async () => {
    const { purser } = shell();
    expect(await Promise.all([purser(["analyze", "gone.jsonl"]), purser(["analyze", "."])])).toMatchObject([
      { code: 2, stderr: expect.stringContaining('Cannot read "gone.jsonl"') },
      { code: 2, stderr: expect.stringContaining("has no events.jsonl") },
    ]);
  });
});
