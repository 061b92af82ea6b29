import { analyzeLog, analyzeSource } from "@purser/analysis";
import { describe, expect, test } from "vitest";
import { groupthink, logOf, normal, type Step } from "./logs.js";

const found = async (log: unknown[], kind: string) =>
  (await analyzeLog(log)).findings.filter((one) => one.kind === kind);
const times = (count: number, steps: (index: number) => Step[]): Step[] =>
  Array.from({ length: count }, (_, index) => steps(index)).flat();
const talk = (laps: number, said: (lap: number) => object, more = (_: number) => ({})): Step[] =>
  times(laps, (lap) => [
    ["a", "confirm", "b", { ...said(lap) }, more(lap)],
    ["b", "confirm", "a", { ...said(lap) }],
  ]);
const [same, changing] = [() => ({ text: "ok?" }), (lap: number) => ({ text: `draft ${lap}` })];
const result: Step = ["a", "result", "lead", { answer: 1 }];

describe("loops", () => {
  test.each<[string, Step[], string[]]>([
    ["two laps are none", talk(2, same), []],
    ["three that say the same are one", talk(3, same), ["error"]],
    ["one that ends in a result is no error", [...talk(3, same), result], ["info"]],
    ["a new ref on each lap is progress", talk(20, same, (lap) => ({ refs: [`doc/${lap}`] })), []],
    ["talk that changes may be work", talk(5, changing), []],
    ["however long, if it gave a result", [...talk(20, changing), result], []],
    ["but not if it goes on and on", talk(12, changing), ["error"]],
    ["or a breaker ended it", [...talk(4, changing), ["guard", "breaker", "@all"]], ["error"]],
  ])("%s", async (_, steps, severities) => {
    const { cycle, findings } = await analyzeLog(logOf(steps));
    expect(findings.filter(({ kind }) => kind === "loop").map(({ severity }) => severity)).toEqual(severities);
    expect(cycle).toEqual(severities.length ? ["a", "b", "a"] : null);
  });

  test("the cycle is that of a loop that came to nothing, if there is one", async () => {
    const stuck = talk(3, same).map(([from, kind, to, payload]): Step => [`${from}2`, kind, `${to}2`, payload]);
    expect((await analyzeLog(logOf([...talk(3, same), result, ...stuck]))).cycle).toEqual(["a2", "b2", "a2"]);
  });
});

describe("spinning", () => {
  const ask = (index: number): Step => ["lead", "handoff", `helper#${index}`, { task: "Look" }];
  const answer = (index: number, text = "nothing"): Step => [`helper#${index}`, "result", "lead", { answer: text }];

  test.each<[string, Step[], number]>([
    ["the same task with the same result, three times", times(3, (i) => [ask(i), answer(i)]), 1],
    ["not twice", times(2, (i) => [ask(i), answer(i)]), 0],
    ["not with new results", times(3, (i) => [ask(i), answer(i, `page ${i}`)]), 0],
    ["not a vote", [...times(3, (i) => [ask(i)]), ...times(3, (i) => [answer(i)])], 0],
  ])("%s", async (_, steps, count) => {
    expect(await found(logOf(steps), "spinning")).toHaveLength(count);
  });

  test("an agent that was stopped for it is named, and its parent is not", async () => {
    const stopped = { ok: false, stopReason: "no_progress", stoppedAgent: "a" };
    const log = logOf([
      ["tool", "error", "a"],
      ["a", "error", "lead", stopped],
      ["lead", "error", "@client", stopped],
    ]);
    expect(await found(log, "spinning")).toMatchObject([{ severity: "warning", msg_ids: ["r-2"] }]);
  });
});

test("a failure is a warning unless the run ended well, and a cancel is none", async () => {
  const ending = (kind: string) =>
    logOf([
      ["a", "error", "lead", { error: "Timed out" }],
      ["b", "result", "lead"],
      ["lead", kind, "@client"],
      ["c", "error", "lead", { stopReason: "cancelled" }],
    ]);
  expect(await found(ending("error"), "failure")).toMatchObject([
    { severity: "warning", message: 'a failed: "Timed out".' },
  ]);
  expect(await found(ending("result"), "failure")).toMatchObject([{ severity: "info" }]);
});

describe("the first error", () => {
  const long = "Read the documents with care. ".repeat(20);

  test.each([
    [{ note: "It is probably 30s, but check." }, "note"],
    [{ brief: `${long}I think it is 30s.` }, "brief"],
    [{ context: { timeout: "30s" } }, "context.timeout"],
    [{ note: "Is it more likely 10s or 30s?" }, undefined],
    [{ hint: "130s" }, undefined],
    [{ options: ["10s", "30s"] }, undefined],
    [{ document: `${long}The timeout is 30s.` }, undefined],
  ])("hint %#", async (hint, field) => {
    const { first_error } = await analyzeLog(groupthink("r", hint));
    expect([first_error?.msg_id, first_error?.assumption?.field]).toEqual([field ? "r-1" : "r-3", field]);
  });

  test("it climbs to where the hint came in, and names the check that passed and all that followed", async () => {
    const log = logOf([
      ["boss", "handoff", "lead", { task: "Find the timeout", assume: "30s" }],
      ["boss", "handoff", "other", { task: "Something else" }],
      ["lead", "handoff", "a", { hint: "30s", acceptance: ["has a unit"] }, { cause: 1 }],
      ["a", "result", "lead", { answer: "The timeout is 30s" }, { cause: 3, refs: ["doc"] }],
      ["other", "result", "boss", { answer: "fine" }, { cause: 2 }],
      ["lead", "result", "boss", { answer: "Wait 30s" }, { cause: 1 }],
      ["boss", "result", "@client", { answer: "Shipped" }],
      ["audit", "decision", "@all", { rejected: [{ claim: "r-4", why: "unsupported" }] }],
    ]);
    expect((await analyzeLog(log)).first_error).toMatchObject({
      reason: "unsupported",
      path: [{ msg_id: "r-1" }, { msg_id: "r-3" }, { msg_id: "r-4" }],
      let_through: { msg_id: "r-3", checks: ["has a unit"] },
      downstream: { msg_ids: ["r-3", "r-4", "r-6", "r-7", "r-8"] },
    });
  });

  test("it names the source that the wrong answer cited", async () => {
    expect((await analyzeLog(normal())).first_error?.message).toBe(
      'worker-b answered "30s" from "doc/legacy-2024", which a verdict overturned.',
    );
  });

  test.each([
    ["What is the timeout?\nIt is probably 30s.\nBe brief.", "It is probably 30s."],
    ["Here is a hint. The timeout is 30s.", "Here is a hint. The timeout is 30s."],
  ])("of the task %j, it quotes %j", async (task, value) => {
    expect((await analyzeLog(groupthink("r", { task }))).first_error?.assumption).toEqual({ field: "task", value });
  });

  test("a result that was superseded, or that a decision sums up, is no error", async () => {
    for (const payload of [{ rejected: [{ claim: "worker-b", why: "superseded" }] }, { answer: "Sources differ" }]) {
      const log = normal().map((line) => (line.kind === "decision" ? { ...line, payload } : line));
      expect((await analyzeLog(log)).first_error).toBeNull();
    }
  });
});

test("a superseded result is a finding that names its source, once for all who cited it", async () => {
  const rejected = ["worker-a", "worker-b"].map((claim) => ({ claim, why: "superseded" }));
  const log = groupthink("r", {}).map((line) => (line.kind === "decision" ? { ...line, payload: { rejected } } : line));
  expect(await found(log, "stale_source")).toMatchObject([
    {
      severity: "info",
      message: 'worker-a answered "30s" from "doc/legacy-2024", which a newer source superseded (and 1 more).',
      msg_ids: ["r-3", "r-5", "r-4"],
    },
  ]);
});

test("agreement on one source is found whatever the order of the keys, and is no warning without a hint", async () => {
  const agreeing = (refs: string[]) =>
    logOf([
      ["a", "result", "lead", { answer: { low: 1, high: 2 } }, { refs }],
      ["b", "result", "lead", { answer: { high: 2, low: 1 } }, { refs }],
    ]);
  expect(await found(agreeing(["doc"]), "single_source")).toMatchObject([{ severity: "info" }]);
  expect(await found(agreeing(["doc", "other"]), "single_source")).toEqual([]);
});

test("a copy is counted once, and an id that two envelopes share is an error", async () => {
  const log = normal();
  expect(await analyzeLog([...log, { ...log[2], seq: 6 }])).toMatchObject({ messages: 5, tokens: 120 });
  expect(await found([...log, log[2]], "duplicate")).toMatchObject([{ severity: "warning", msg_ids: ["r-3"] }]);
  expect(await found([...log, { ...log[2], tokens: 1 }], "duplicate")).toMatchObject([{ severity: "error" }]);
  expect(await found([...log, ...log.map((line) => ({ ...line, correlation_id: "other" }))], "duplicate")).toEqual([]);
});

test("a cause that is missing, or that leads to itself, is broken", async () => {
  const log = logOf([9, 3, 2].map((cause) => ["a", "confirm", "b", {}, { cause }]));
  expect((await found(log, "broken_causation")).map(({ message }) => message)).toEqual([
    '"r-1" gives "r-9" as its cause, which is not in the log.',
    '"r-3" gives "r-2" as its cause, which it led to itself.',
  ]);
});

test("the books: a subtree over its budget, a negative sum, and a ledger that differs", async () => {
  const spending = (tokens: number) =>
    logOf([
      ["lead", "handoff", "a", { budget: { tokens: 100 } }],
      ["a", "handoff", "b", {}, { tokens: 40 }],
      ["b", "result", "a", {}, { tokens }],
    ]);
  expect(await found(spending(60), "books")).toEqual([]);
  expect((await found(spending(61), "books"))[0]?.message).toContain("spent 101 tokens of a budget of 100");
  expect((await found(spending(-1), "books"))[0]?.message).toContain("of b add up to -1");

  const log = spending(60);
  async function* lines() {
    yield* log.map((value, place) => ({ line: place + 1, place, value }));
  }
  const ledger = new Map(Object.entries({ a: { tokens: 40, usd: 0.5 }, b: { tokens: 70, usd: 1 } }));
  const {
    analysis: { findings, by_agent },
  } = await analyzeSource({ lines: lines(), recall: (place) => log[place], ledger });
  expect(findings[0]?.message).toBe("The envelopes of b add up to 60 tokens, but the ledger has 70 tokens.");
  expect(by_agent.a?.usd).toBe(0.5);
});

test("handoffs without acceptance and results without refs are one finding each, however many", async () => {
  const log = logOf([
    ["lead", "handoff", "careful", { acceptance: ["tests pass"] }],
    ["careful", "result", "lead", {}, { refs: ["ci/1"] }],
    ...times(500, (index) => [
      ["lead", "handoff", `w${index}`],
      [`w${index}`, "result", "lead"],
    ]),
  ]);
  expect((await analyzeLog(log)).findings).toMatchObject([
    { kind: "handoff_without_acceptance", severity: "info", count: 500 },
    { kind: "result_without_refs", severity: "info", count: 500 },
  ]);
});

test("a handoff is set beside its sender's task, and an excerpt counts for its length", async () => {
  const log = logOf([
    ["@client", "handoff", "lead", { input: { text: "Aaaa. Bbbb.\nCccc.", limit: "$4.00" } }, { refs: ["x", "y"] }],
    ["lead", "handoff", "a", { input: { clause: "Bbbb." } }, { refs: ["x"] }],
  ]);
  expect((await analyzeLog(log)).handoffs).toMatchObject([
    { share: 0.25, passed_on: ["text"], left_out: ["limit"], refs_left_out: ["y"] },
  ]);
});

test.each<[string, (ms: number) => unknown]>([
  ["milliseconds", (ms) => ms],
  ["seconds", (ms) => ms / 1_000],
  ["ISO 8601", (ms) => new Date(ms).toISOString()],
])("a wait runs from a task to its answer, or else to the waiter's last envelope: %s", async (_, time) => {
  const log = logOf([
    ["lead", "handoff", "a"],
    ["lead", "handoff", "b"],
    ["a", "result", "lead"],
    ["lead", "error", "@client"],
  ]).map((line, index) => ({ ...line, at: time(1.8e12 + index * index * 100) }));
  expect((await analyzeLog(log)).waits).toEqual([
    { waiter: "lead", on: "b", count: 1, unanswered: 1, ms: 800 },
    { waiter: "lead", on: "a", count: 1, unanswered: 0, ms: 400 },
  ]);
});

test("figures stay exact in a long log whose numbers keep growing", async () => {
  const amounts = Array.from({ length: 17_000 }, (_, index) => (index === 9_000 ? 0.5 : (index ** 2.5) >>> 0));
  const log = logOf(amounts.map((tokens) => ["__proto__", "note", "@all", {}, { tokens }]));
  const { by_agent } = await analyzeLog(log.reverse());
  expect(Object.entries(by_agent)).toMatchObject([["__proto__", { tokens: amounts.reduce((sum, one) => sum + one) }]]);
});

test("a log past a limit is refused, with the remedy", async () => {
  const log = logOf(times(101, (index) => [["a", `kind${index}`, "b"]]));
  await expect(analyzeLog(log)).rejects.toThrow(/more than 100 kinds.*Split it/);
});
