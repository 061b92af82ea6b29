import type { Comparison, Side, SideSummary } from "@purser/analysis/study/comparison";
import type { Estimate } from "@purser/analysis/study/intervals";
import { count } from "./format.js";
import { adviceLines, figure, seconds } from "./splitting.js";
import { tableLines } from "./table.js";

export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
export const points = (share: number): string => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)}`;

function verdictLine({ verdict, difference: { low, high } }: Comparison, tasks: number): string {
  if (verdict !== "cannot_tell") return `The ${verdict === "team" ? "team" : "single agent"} scores higher.`;
  const range = `from ${(-low * 100).toFixed(1)} points worse to ${(high * 100).toFixed(1)} better`;
  return `${count(tasks, "task")} cannot tell them apart: the team may be anywhere ${range}. That does not show that they are equal.`;
}

export function comparisonLines(
  comparison: Comparison,
  roles: Record<Side, string>,
  tasks: number,
  isWhole: boolean,
): string[] {
  const { team, single, difference, wins, split } = comparison;
  const row = (name: string, cell: (side: SideSummary) => string): string[] => [name, cell(team), cell(single)];
  const interval = ({ low, high }: Estimate, show: typeof percent): string => `${show(low)} to ${show(high)}`;
  const endings = ({ ended }: SideSummary): string[] =>
    Object.entries(ended).map(([reason, runs]) => `${runs} ${reason}`);
  return [
    ...tableLines([
      ["", `TEAM (${roles.team})`, `SINGLE (${roles.single})`],
      row("Success", ({ success }) => percent(success.value)),
      row("95% interval", ({ success }) => interval(success, percent)),
      row("Endings", (side) => endings(side).join(", ")),
      row("Tokens a task", ({ spent }) => figure(spent.tokens / tasks)),
      row("Dollars a task", ({ spent }) => `$${figure(spent.usd / tasks)}`),
      row("Time a task", ({ meanMs }) => seconds(meanMs)),
    ]),
    "",
    `Team less single: ${points(difference.value)} points (95% interval ${interval(difference, points)}).`,
    `Of ${count(tasks, "task")}, the team did better on ${wins.team} and worse on ${wins.single}.`,
    isWhole
      ? verdictLine(comparison, tasks)
      : "There is no verdict, since the tasks that have no score could change it.",
    "",
    ...(split
      ? adviceLines(split)
      : ["p and κ are not measured: on no task that both sides finished did two of the team work at once."]),
  ];
}
