import type { Finding, FleetReport, Source, Warning } from "@purser/analysis";
import { count } from "./format.js";

function sourceLine(label: string, { role, tool, path, others }: Source): string {
  const hops = path.map(({ via, memory, to }) => ` -${via}${memory ? ` "${memory}"` : ""}-> ${to}`).join("");
  return `  ${label}: "${tool}" in ${role}${hops}${others > 0 ? ` (and ${count(others, "other source")})` : ""}`;
}

function entryLines(label: string, entry: Finding | Warning): string[] {
  const sources =
    entry.kind === "leak"
      ? [sourceLine("Untrusted content", entry.untrusted), sourceLine("Private data", entry.private)]
      : [];
  return [`${label}: ${entry.message}`, ...sources, `  ${entry.remedy}`, ""];
}

export function checkLines(fleet: string, { findings, warnings }: FleetReport): string[] {
  return [
    ...findings.flatMap((finding) => entryLines("Finding", finding)),
    ...warnings.flatMap((warning) => entryLines("Warning", warning)),
    `Fleet "${fleet}": ${count(findings.length, "finding")}, ${count(warnings.length, "warning")}. Only what the fleet declares was checked.`,
  ];
}
