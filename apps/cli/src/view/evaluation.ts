import type { Amount } from "@purser/analysis/study/intervals";
import type { Report, Verdict } from "../eval/report.js";
import { percent, points } from "./comparison.js";
import { count, indented } from "./format.js";
import { figure } from "./splitting.js";
import { tableLines } from "./table.js";

const MAX_NAMED = 20;

const VERDICTS: Record<Verdict, string> = {
  regressed: "Regressed.",
  incomplete: "Incomplete.",
  failed: "Failed.",
  passed: "Passed.",
  measured: "Measured. With no --baseline or --min-score, these scores were not held to anything.",
};

type Show = (amount: number) => string;
const dollars: Show = (amount) => `$${figure(amount)}`;
const signed =
  (show: Show): Show =>
  (amount) =>
    `${amount < 0 ? "-" : amount > 0 ? "+" : ""}${show(Math.abs(amount))}`;

function cells(amount: Amount | undefined, show: Show): string[] {
  if (!amount) return ["", ""];
  return [show(amount.value), amount.low === null ? "unknown" : `${show(amount.low)} to ${show(amount.high)}`];
}

function firstOf(lines: string[]): string[] {
  return lines.length > MAX_NAMED ? [...lines.slice(0, MAX_NAMED), `and ${lines.length - MAX_NAMED} more`] : lines;
}

function figures({ scores, cost, baseline }: Report): string[] {
  if (!scores || !cost) return [];
  const rows = [
    ["", "MEAN", "95% INTERVAL", "CHANGE", "95% INTERVAL"],
    ...Object.entries(scores).map(([name, score]) => [
      name,
      ...cells(score, percent),
      ...cells(baseline?.scores[name]?.difference, points),
    ]),
    ["Tokens a run", ...cells(cost.tokens, figure), ...cells(baseline?.cost?.tokens, signed(figure))],
    ["Dollars a run", ...cells(cost.usd, dollars), ...cells(baseline?.cost?.usd, signed(dollars))],
  ];
  return tableLines(rows.map((row) => row.slice(0, baseline?.paired ? 5 : 3))).map((line) => line.trimEnd());
}

function baselineLines({ baseline, role }: Report): string[] {
  if (!baseline) return [];
  const named = (title: string, ids: string[]): string[] =>
    ids.length > 0 ? [`${title}: ${firstOf(ids).join(", ")}`] : [];
  const ofRole = baseline.role === role ? "" : `, which is of "${baseline.role}"`;
  return [
    `Compared with the baseline${ofRole}: ${count(baseline.paired, "case")}.`,
    ...Object.entries(baseline.scores).flatMap(([name, { worse, better }]) => [
      ...named(
        `Worse by "${name}"`,
        worse.map(({ id, before, after }) => `${id} (${percent(before)} to ${percent(after)})`),
      ),
      ...named(`Better by "${name}"`, better),
    ]),
    ...named("New, so not compared", baseline.added),
    ...named("Edited, so not compared", baseline.changed),
    ...named("No longer in the file", baseline.removed),
    ...named("Scorers that have been edited since", baseline.changedScorers),
  ];
}

export function evaluationLines(report: Report): string[] {
  const { role, cases, repeat, unscored, imperfect, verdict, problems } = report;
  const partly =
    unscored.length > 0 ? ` Only ${cases - unscored.length} could be scored, and the figures are of those.` : "";
  const unpaired = verdict === "passed" ? cases - (report.baseline?.paired ?? cases) : 0;
  const misses = imperfect.map(({ id, scores, runId }) => [
    id,
    Object.entries(scores)
      .map(([name, score]) => `${name} ${percent(score)}`)
      .join(", "),
    `run ${runId}`,
  ]);
  const sections = [
    [`"${role}" on ${count(cases, "case")}, ${count(repeat, "run")} each.${partly}`],
    figures(report),
    misses.length > 0 ? ["Short of full marks:", ...indented(firstOf(tableLines(misses)))] : [],
    baselineLines(report),
    [
      [
        VERDICTS[verdict],
        ...problems,
        ...(unpaired > 0 ? [`It compared all but ${count(unpaired, "case")}.`] : []),
      ].join(" "),
    ],
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1);
}
