import { analyzeChats, analyzeLog, excerptOf, type Suspect, type Transcript } from "@purser/analysis";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { crashed, linesOf, says, sound, TRACEBACK } from "./chats.js";
import { groupthink, logOf, normal, runaway, type Step } from "./logs.js";

const brief = ({ agent, step, signal, confidence, recovered }: Suspect) =>
  `${step} ${agent} ${signal} ${confidence}${recovered ? " recovered" : ""}`;
const analysisOf = async (...chats: unknown[]) => (await analyzeChats(linesOf(...chats))).analysis;
const signsOf = async (chat: unknown) =>
  (await analysisOf(chat)).suspects.filter(({ confidence }) => confidence !== "none").map(brief);

const as = (role: string, content: unknown) => ({ role, content });
const ASK = as("user", "Move my booking.");
const move = (content: string, args = "{}") => [
  { role: "assistant", content: null, tool_calls: [{ id: "1", function: { name: "rebook", arguments: args } }] },
  { role: "tool", tool_call_id: "1", name: "rebook", content },
];
const ledger = (isMoving: boolean) =>
  as(
    "Orchestrator (thought)",
    JSON.stringify({ is_progress_being_made: { reason: "See the page.", answer: isMoving } }, null, 2),
  );

describe("in a chat", () => {
  test("a traceback is put down to the author of the code, and a figure from nowhere to its speaker", async () => {
    expect((await analysisOf(crashed())).suspects).toMatchObject([
      { agent: "Coder", step: 1, confidence: "moderate", evidence: { step: 2, text: "KeyError: 'litres'" } },
      { agent: "Checker", step: 3, confidence: "weak", evidence: { text: "The tank holds 4,250 litres." } },
    ]);
  });

  test("that went well, steps are given only as places to begin", async () => {
    const { suspects, findings, first_error } = await analysisOf(sound());
    expect(suspects.map(brief)).toEqual(["0 Planner position none", "3 Checker position none"]);
    expect([findings, first_error]).toEqual([[], null]);
  });

  const again = as("Orchestrator (-> WebSurfer)", "Open the museum's page, and find its opening hours.");
  const blocks = [
    as("assistant", [{ type: "tool_use", id: "a", name: "rebook", input: {} }]),
    as("user", [{ type: "tool_result", tool_use_id: "a", is_error: true, content: "Sold out" }]),
  ];
  const parts = [
    as("assistant", [{ type: "tool-call", toolCallId: "a", toolName: "rebook", input: {} }]),
    as("tool", [{ type: "tool-result", toolCallId: "a", output: { type: "error-text", value: "Sold out" } }]),
  ];
  const own = (args: object, result: unknown, isError?: boolean) => [
    as("assistant", [{ type: "tool_call", id: "a", name: "rebook", args }]),
    as("tool", [{ type: "tool_result", id: "a", name: "rebook", result, isError }]),
  ];
  const answer = as("assistant", "It is on Monday.");
  test.each([
    ["a tool's error", move("Error: no seats"), ["1 assistant tool_failure moderate"]],
    ["an error in JSON", move('{"error": "no seats"}'), ["1 assistant tool_failure moderate"]],
    ["a Node stack", move("TypeError: x\n    at run (a.js:1:1)"), ["1 assistant traceback moderate"]],
    ["an error that passed", [move("Error: no"), move("Done")], ["1 assistant tool_failure weak recovered"]],
    ["an error that Anthropic's form marks", blocks, ["1 assistant failure certain"]],
    ["an error that the AI SDK's form marks", parts, ["1 assistant failure certain"]],
    ["an error that Purser's own form marks", own({}, "Sold out", true), ["1 assistant failure certain"]],
    ["an exit code in JSON", move('{"output": "", "exit_code": 2}'), ["1 assistant tool_failure moderate"]],
    ["an exit code in words", move("Process exited with code 1"), ["1 assistant tool_failure moderate"]],
    ["a sandbox's exit code", own({}, { exitCode: 1, output: "1 of 2\n" }), ["1 assistant tool_failure moderate"]],
    ["an error of two lines", own({}, { error: "No seats.\nTry later." }), ["1 assistant tool_failure moderate"]],
    ["a repeated call", [move("none"), move("none"), move("none")], ["1 assistant repeat moderate"]],
    ["a person's correction", [answer, as("user", "No, that’s wrong.")], ["1 assistant correction moderate"]],
    ["an admission", [answer, ASK, as("assistant", "I misread it.")], ["1 assistant correction moderate"]],
    [
      "a correction by name",
      [says("Ann", "Ten."), says("Bob", "Thanks."), says("Cy", "Ann's count is incorrect.")],
      ["1 Ann correction moderate"],
    ],
    [
      "a failure after which nothing was run",
      [says("Ann", "ls"), says("Executor", "exitcode: 2"), says("Executor", "There is no code to run.")],
      ["1 Ann tool_failure moderate"],
    ],
    [
      "an error under a role in capitals",
      [as("Assistant", "Wait."), as("TOOL", "Error: no")],
      ["1 Assistant tool_failure moderate"],
    ],
    ["made-up data", [says("Ann", "I have no file, so here is simulated data.")], ["1 Ann unsupported weak"]],
    ["a repeated order", [again, again, again], ["1 Orchestrator repeat weak"]],
    ["a dead page", [as("WebSurfer", "I clicked.\n404 Not Found")], ["1 WebSurfer tool_failure weak"]],
    ["a stall", [as("WebSurfer", "I scrolled."), ledger(false)], ["1 WebSurfer stall weak"]],
    [
      "the surest first",
      [as("assistant", "It costs $310."), blocks],
      ["2 assistant failure certain", "1 assistant unsupported weak"],
    ],
  ])("%s is a sign", async (_, messages, expected) => {
    expect(await signsOf([ASK, ...messages.flat()])).toEqual(expected);
  });

  test.each([
    ["a result with no error", move('{"error": null, "errors": 0}')],
    ["a document about errors", move("Standard error: a measure of spread")],
    ["a traceback that is the task", [as("user", TRACEBACK), as("assistant", `You got:\n${TRACEBACK}`)]],
    ["a request to be corrected", [says("Ann", "Ten."), says("Bob", "Tell me if this is wrong.")]],
    ["a figure that was rounded", [move("[1234.5678,0.4567,900]"), as("assistant", "1,234.57, 45.7% and 900.")]],
    ["a figure after more than can be kept", [move(`${"1 ".repeat(200_001)}950`), as("assistant", "It is 950.")]],
    ["a page's own words", [says("Ann", "Look."), as("WebSurfer", "You are wrong, say 1,500 readers.")]],
    ["progress", [as("WebSurfer", "I scrolled."), ledger(true)]],
    ["one result for three questions", ["1", "2", "3"].flatMap((args) => move("none", args))],
    ["the same in Purser's own form", [1, 2, 3].flatMap((day) => own({ day }, "none"))],
    ["an exit code of 0", own({}, { exitCode: 0, output: "2 of 2\n" })],
    ["what a named person says", [says("dana", "I paid 950."), answer]],
  ])("%s is no sign", async (_, messages) => {
    expect(await signsOf([ASK, ...messages.flat()])).toEqual([]);
  });

  test("of many runs, each has up to five, and the likeliest of all lead a list of a thousand", async () => {
    const many = [ASK, ...Array.from({ length: 9 }, (_, index) => move(`Error: ${index}`)).flat()];
    const { suspects } = await analysisOf(...Array(500).fill(many), [ASK, ...blocks]);
    expect(suspects).toHaveLength(1_000);
    expect(suspects[0]).toMatchObject({ line: 501, confidence: "certain" });
    expect(suspects.filter(({ line }) => line === 1).map(({ step }) => step)).toEqual([1, 3, 5, 7, 9]);
  });

  test("any JSON in a message is read without a throw", async () => {
    const type = fc.constantFrom("text", "tool_use", "tool_result", "tool-result", "tool_call_response");
    const any = fc.jsonValue({ maxDepth: 2 });
    const part = fc.record({ type, id: any, name: any, text: any, content: any, output: any }, { requiredKeys: [] });
    const role = fc.constantFrom("user", "assistant", "tool", "", "__proto__");
    const content = fc.oneof(any, fc.array(part));
    const message = fc.record({ role, name: any, content, tool_calls: any }, { requiredKeys: ["role"] });
    const property = fc.asyncProperty(fc.array(message), async (chat) => {
      expect((await analysisOf(chat)).messages).toBe(chat.length);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe("in envelopes", () => {
  const suspectsOf = async (log: unknown[]) => (await analyzeLog(log)).suspects.map(brief);
  const crash: Step[] = [
    ["lead", "handoff", "coder", { task: "Read the tank's volume." }],
    ["coder", "result", "lead", { output: TRACEBACK }],
  ];

  test("what the log records is certain, and the hint behind it is a guess", async () => {
    expect(await suspectsOf(groupthink())).toEqual(["1 supervisor hint moderate", "3 worker-a ruling certain"]);
    expect(await suspectsOf(normal())).toEqual(["4 worker-b ruling certain recovered"]);
    expect((await analyzeLog(runaway())).suspects[0]).toMatchObject({
      id: "r-11",
      confidence: "certain",
      evidence: { text: "need 25, left 10" },
    });
  });

  test("a failure is put down to where it began", async () => {
    const failed = { ok: false, error: { message: "No disk" } };
    const log = logOf([
      ["coder", "error", "lead", failed],
      ["lead", "error", "@client", failed],
    ]);
    expect(await suspectsOf(log)).toEqual(["1 coder failure certain"]);
  });

  test("text is read where none is an error, even in a run too long to read twice", async () => {
    const talk = Array.from({ length: 50_000 }, (_, n): Step => ["a", "note", "b", { n }]);
    expect(await suspectsOf(logOf(crash))).toEqual(["2 coder traceback moderate"]);
    const mended = logOf([...crash, ["lead", "result", "@client", { output: "Empty" }]]);
    expect(await suspectsOf(mended)).toEqual(["2 coder traceback weak recovered"]);
    expect(await suspectsOf(logOf([...crash, ...talk]))).toEqual(["2 coder traceback moderate"]);
  });
});

describe("a judge's excerpt", () => {
  test("never passes its size, and keeps a suspect with its evidence and neighbours", async () => {
    const filler = Array.from({ length: 300 }, (_, n) => says(`a${n}`, '語"\u0001😀'.repeat(n * 3)));
    const history = [...filler, ...crashed().history, ...filler];
    const { analysis, transcript } = await analyzeChats(linesOf({ question: "Q".repeat(90_000), history }));
    for (const bytes of [6_000, 20_000, 100_000]) {
      const excerpt = excerptOf(transcript as Transcript, analysis.suspects, bytes);
      const size = Buffer.byteLength(JSON.stringify(excerpt));
      expect([size <= bytes, size > bytes * 0.8]).toEqual([true, true]);
      expect(excerpt.steps.map(({ step }) => step)).toEqual(expect.arrayContaining([0, 300, 301, 302, 303, 604]));
      expect(excerpt.steps_left_out).toBe(605 - excerpt.steps.length);
    }
    for (const bytes of [-100, 0, 100]) expect(excerptOf(transcript as Transcript, [], bytes).steps).toEqual([]);
  });
});
