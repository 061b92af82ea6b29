import { clip, treeLines } from "@purser/cli/view/tree";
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
