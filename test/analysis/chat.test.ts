import { readFileSync } from "node:fs";
import { analyzeChats } from "@purser/analysis";
import { expect, test } from "vitest";
import { shell } from "../cli/helpers.js";

const TAU_BENCH = process.env.PURSER_TEST_TAU_BENCH;

const call = (id: string, args: string) => ({ id, type: "function", function: { name: "search", arguments: args } });
const move = (args = '{"a":1,"b":2}', content = "none") => [
  { role: "assistant", content: null, tool_calls: [call("1", args)] },
  { role: "tool", tool_call_id: "1", content },
];
const legacy = [
  { role: "assistant", tool_calls: [], function_call: { name: "search", arguments: "{" } },
  { role: "function", name: "search", content: "none" },
];
const ids = ["1", "2", "3"];

test.each([
  ["the same call and result three times, even apart", [move(), move("{}"), move(), { role: "user" }, move()], 1],
  ["however its arguments are spelled", [move(), move('{ "b": 2, "a": 1 }'), move()], 1],
  ["in the older function_call form", [legacy, legacy, legacy], 1],
  ["not with long ids that differ in their last digit", ids.map((id) => move(`[123456789012345678${id}]`)), 0],
  ["not twice", [move(), move()], 0],
  ["not with new results", ids.map((id) => move("{}", id)), 0],
  ["not with new arguments", ids.map((id) => move(id)), 0],
  [
    "not all at once",
    [
      { role: "assistant", tool_calls: ids.map((id) => call(id, "{}")) },
      ids.map((id) => ({ role: "tool", tool_call_id: id, content: "none" })),
    ],
    0,
  ],
])("spinning: %s", async (_, messages, count) => {
  async function* lines() {
    yield { line: 7, place: 0, value: messages.flat() };
  }
  const { findings } = (await analyzeChats(lines())).analysis;
  expect(findings).toMatchObject(Array(count).fill({ kind: "spinning", line: 7 }));
});

test("tau-bench's airline runs: four spin, and none of those succeeded", async ({ skip }) => {
  if (!TAU_BENCH) return skip("PURSER_TEST_TAU_BENCH does not name the runs, as JSONL");
  const { stdout } = await shell().purser(["analyze", TAU_BENCH, "--messages-field", "traj", "--json"]);
  const runs = readFileSync(TAU_BENCH, "utf8").split("\n");
  const spun = JSON.parse(stdout).findings.map(({ kind, line }: { kind: string; line: number }) => {
    const { task_id, trial, reward } = JSON.parse(runs[line - 1] as string);
    return [kind, task_id, trial, reward].join(" ");
  });
  expect(spun).toEqual(["spinning 13 0 0", "spinning 8 1 0", "spinning 9 2 0", "spinning 11 2 0"]);
});
