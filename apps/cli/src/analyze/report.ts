import {
  type AgentFigures,
  type FirstError,
  type LogAnalysis,
  type LogFinding,
  type Mention,
  roleOf,
} from "@purser/analysis";
import { count, indented } from "../view/format.js";
import { tableLines } from "../view/table.js";
import type { Judgement } from "./judge.js";
import { judgementLines, suspectLines } from "./suspects.js";

const MAX_ROWS = 10;
const MAX_FINDINGS = 40;

const number = (amount: number): string => amount.toLocaleString("en-US");
const dollars = (usd: number): string => `$${usd.toFixed(4)}`;
const percent = (share: number): string => `${Math.round(share * 100)}%`;
const duration = (ms: number): string => (ms < 1_000 ? `${Math.round(ms)} ms` : `${(ms / 1_000).toFixed(1)} s`);
const route = ({ kind, sender, recipient }: Mention): string => `${kind} ${sender} → ${recipient}`;

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ["", title, ...indented(lines)];
}

/** The first rows, without the columns that have nothing to say. */
function table(head: string[], rows: string[][], total = rows.length): string[] {
  const shown = rows.slice(0, MAX_ROWS);
  if (shown.length === 0) return [];
  const used = (_: string, column: number): boolean => shown.some((row) => row[column]);
  const lines = tableLines([head, ...shown].map((row) => row.filter(used))).map((line) => line.trimEnd());
  return total > shown.length ? [...lines, `… and ${number(total - shown.length)} more`] : lines;
}

/** The ten dearest of a thousand readers would hide what reading cost, and so would a row for each round. */
function byRole(agents: [string, AgentFigures][]): [string, AgentFigures][] {
  const roles = new Map<string, AgentFigures[]>();
  for (const [id, agent] of agents) roles.get(roleOf(id))?.push(agent) ?? roles.set(roleOf(id), [agent]);
  return [...roles].map(([role, members]) => {
    const sum = (field: keyof AgentFigures): number => members.reduce((total, one) => total + (one[field] ?? 0), 0);
    const [messages, failures] = [sum("messages"), sum("failures")];
    const figures = { messages, failures, tokens: sum("tokens"), usd: sum("usd"), failure_rate: failures / messages };
    return [members.length > 1 ? `${role} × ${number(members.length)}` : role, figures];
  });
}

function costOf({ by_agent }: LogAnalysis): number {
  return Object.values(by_agent).reduce((total, { usd = 0 }) => total + usd, 0);
}

function spending(analysis: LogAnalysis): string[] {
  const [{ by_agent, tokens }, usd] = [analysis, costOf(analysis)];
  const agents = Object.entries(by_agent).filter(([id, agent]) => agent.tokens !== 0 || !id.startsWith("@"));
  const rows = byRole(agents)
    .sort(([, one], [, other]) => (other.usd ?? 0) - (one.usd ?? 0) || other.tokens - one.tokens)
    .map(([id, agent]) => [
      id,
      tokens ? number(agent.tokens) : "",
      agent.usd ? dollars(agent.usd) : "",
      usd > 0 ? percent((agent.usd ?? 0) / usd) : tokens > 0 ? percent(agent.tokens / tokens) : "",
      number(agent.messages),
      agent.failures ? `${number(agent.failures)} (${percent(agent.failure_rate)})` : "",
    ]);
  return table(["AGENT", "TOKENS", "COST", "SHARE", "MESSAGES", "FAILURES"], rows);
}

function waiting({ waits }: LogAnalysis): string[] {
  const rows = waits.map(({ waiter, on, lease, count: times, unanswered, failed, timed_out, open, ms }) => [
    waiter,
    lease === undefined ? on : `${on} (lease ${JSON.stringify(lease)})`,
    ms === null ? "" : duration(ms),
    number(times),
    Object.entries({ open, failed, "timed out": timed_out, unanswered })
      .flatMap(([outcome, some]) => (some ? `${number(some)} ${outcome}` : []))
      .join(", "),
  ]);
  return table(["WAITER", "ON", "FOR", "TIMES", "OF THOSE"], rows);
}

function passing({ handoffs, omitted }: LogAnalysis): string[] {
  const rows = handoffs
    .filter(({ share, left_out, refs_left_out }) => share < 1 || left_out.length + refs_left_out.length > 0)
    .sort((one, other) => one.share - other.share)
    .map(({ sender, recipient, bytes, received_bytes, share, left_out, refs_left_out }) => [
      `${sender} → ${recipient}`,
      number(bytes),
      received_bytes ? `${percent(share)} of ${count(received_bytes, "byte")}` : "",
      [...left_out, ...refs_left_out].join(", "),
    ]);
  return table(["HANDOFF", "BYTES", "PASSED ON", "LEFT OUT"], rows, rows.length + omitted.handoffs);
}

type Namer = (msg_id: string) => string;

function story({ message, msg_id, path, let_through, caught_by, downstream }: FirstError, nameOf: Namer): string[] {
  const checks = let_through?.checks.join(", ");
  const facts = [
    ["Came in at", nameOf(msg_id)],
    ...path.map((step, index) => [index === 0 ? "Went by" : "", route(step)]),
    ...(let_through
      ? [
          [
            "Let through by",
            `${checks ? `the checks ${checks}` : "a handoff with no acceptance check"} (${nameOf(let_through.msg_id)})`,
          ],
        ]
      : []),
    ["Caught by", caught_by ? `the decision of ${caught_by.sender} (${nameOf(caught_by.msg_id)})` : "nothing"],
    [
      "Downstream",
      `${count(downstream.messages, "envelope")} from ${count(downstream.agents.length, "agent")}, ${count(downstream.tokens, "token")}`,
    ],
  ];
  return [message, ...tableLines(facts)];
}

function findingLines(findings: LogFinding[], nameOf: Namer): string[] {
  const rows = findings.slice(0, MAX_FINDINGS).map(({ severity, kind, message, line, msg_ids: [id] }) => {
    const where = kind === "broken_line" ? undefined : line === undefined ? id && nameOf(id) : `line ${line}`;
    return [severity, kind, where ? `${message} [${where}]` : message];
  });
  const more = findings.length - rows.length;
  return [...tableLines(rows), ...(more > 0 ? [`… and ${number(more)} more, which --json lists`] : [])];
}

export function reportLines(analysis: LogAnalysis, seqs?: Map<string, number>, judgement?: Judgement): string[] {
  const { messages, runs, tokens, kinds, cycle, findings, first_error, suspects } = analysis;
  const mix = Object.entries(kinds).map(([kind, amount]) => `${number(amount)} ${kind}`);
  const isHealthy =
    findings.every(({ severity }) => severity === "info") &&
    suspects.every(({ confidence, recovered }) => recovered || confidence === "weak" || confidence === "none") &&
    !judgement?.suspects.length;
  const untold = findings.filter(({ message }) => message !== first_error?.message);
  // As the dashboard and `replay --from` do. Each run counts from 1, so among several only an id will do.
  const nameOf: Namer = (id) => (runs === 1 && seqs?.has(id) ? `seq ${seqs.get(id)}` : id);
  const usd = costOf(analysis);
  const spent = `${tokens ? `, ${count(tokens, "token")}` : ""}${usd ? `, ${dollars(usd)}` : ""}`;
  return [
    `${count(messages, "message")} in ${count(runs, "run")}${spent}: ${mix.join(", ")}`,
    ...(cycle ? [`Cycle: ${cycle.join(" → ")}`] : []),
    ...(isHealthy ? ["No errors or warnings."] : []),
    ...section(
      first_error?.severity === "info" ? "First error (caught)" : "First error",
      first_error ? story(first_error, nameOf) : [],
    ),
    ...section("Suspects", suspectLines(analysis)),
    ...section("The judge's opinion", judgement ? judgementLines(judgement, runs) : []),
    ...section("Findings", findingLines(untold, nameOf)),
    ...section(spent ? "Where the money went" : "Agents", spending(analysis)),
    ...section("Who waited on whom", waiting(analysis)),
    ...section("What handoffs passed on of their sender's task", passing(analysis)),
  ];
}
