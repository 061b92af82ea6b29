import { clip, treeLines } from "@purser/cli/view/tree";
import { agentLines, firstLines, wideRunFilter } from "@purser/cli/view/wide";
import type { AgentSummary } from "purser";
import { expect, test } from "vitest";

function agent(id: string, parent: string | null, state: AgentSummary["state"]): AgentSummary {
  const balance = (spent: number) => ({ limit: null, spent, held: 0, remaining: null });
  const budget = { tokens: balance(5), usd: balance(0), toolCalls: balance(0) };
  const stopReason = state === "ended" ? "done" : null;
  return { id, role: "any", parent, state, stopReason, budget, spent: { tokens: 5, usd: 0, toolCalls: 0 } };
}

test("a tree too large for the window keeps the agents at work, with their ancestors", () => {
  const finished = Array.from({ length: 20_000 }, (_, index) => agent(`r${index}`, "lead", "ended"));
  const busy = [agent("经理", "lead", "waiting"), agent("writer", "经理", "running")];
  expect(treeLines([agent("lead", null, "waiting"), ...finished, ...busy], 5)).toEqual([
    "lead        waiting  5 tokens",
    "├ r0        done     5 tokens",
    "└ 经理      waiting  5 tokens",
    "  └ writer  running  5 tokens",
    "… and 19,999 more agents: 19999 done",
  ]);
});

test("a line is clipped by the columns that it takes", () => {
  expect(clip("合同合同", 6)).toBe("合同…");
});

const ENDINGS = [...Array(500).fill("done"), ...Array(236).fill("cancelled"), "failed"];

test("a wide run is summed up by role, and a failure shows behind any number of other endings", () => {
  const readers = ENDINGS.map((stopReason, at) => ({
    ...agent(`r${at}`, "boss", "ended"),
    role: "reader",
    stopReason,
  }));
  const lines = agentLines([agent("lead", null, "ended"), agent("boss", "lead", "ended"), ...readers]);
  expect(lines).toHaveLength(26);
  expect(lines.slice(-4).map((line) => line.replace(/ +/g, " "))).toEqual([
    " └ r736 failed 5 tokens",
    "… and 716 more agents, which --json lists. In all:",
    "any 2 done 10 tokens",
    "reader 500 done, 236 cancelled, 1 failed 3,685 tokens",
  ]);
  expect(firstLines(ENDINGS).slice(99)).toEqual(["done", "… and 637 more, which --json lists"]);
});

test("a wide run's progress keeps its failures and warnings, and counts the rest", () => {
  const filter = wideRunFilter();
  const lines = [
    ...ENDINGS.flatMap(() => filter({ type: "handoff" }, "starts")),
    ...ENDINGS.flatMap((stopReason) => filter({ type: "agent_end", stopReason }, stopReason)),
    ...filter({ type: "warning" }, "warning"),
    ...filter({ type: "end" }, undefined),
  ];
  expect(lines.slice(101)).toEqual([
    ...Array(20).fill("cancelled"),
    "failed",
    "warning",
    "737 of 737 agents ended (500 done, 236 cancelled, 1 failed)",
  ]);
});
