import type { AgentSummary, Balance, Balances, Budget, RunResult, RunStatus, RunSummary } from "@purser/core";

const counts = new Intl.NumberFormat("en-US");
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });

export function formatCount(amount: number): string {
  return counts.format(amount);
}

export function count(amount: number, noun: string): string {
  return `${counts.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Such as "shard 2", or "shards 1 and 3". */
export function nameShards(indexes: Iterable<number>): string {
  const names = [...indexes].sort((one, other) => one - other).map(String);
  return `shard${names.length === 1 ? "" : "s"} ${new Intl.ListFormat("en").format(names)}`;
}

/** Such as "1,200 of 5,000 tokens (300 held), $0.02". Dollars and tool calls show once they are in play. */
export function formatSpend({ tokens, usd, toolCalls }: Balances): string {
  function part({ spent, limit, estimated, held }: Balance, { format }: Intl.NumberFormat, unit: string): string {
    const notes = Object.entries({ estimated, held }).flatMap(([name, amount]) =>
      amount > 0 ? `${format(amount)} ${name}` : [],
    );
    const whole = `${format(spent)}${limit === null ? "" : ` of ${format(limit)}`}${unit}`;
    return notes.length > 0 ? `${whole} (${notes.join(", ")})` : whole;
  }
  return [
    part(tokens, counts, " tokens"),
    ...(usd.spent || usd.held || usd.limit !== null ? [part(usd, dollars, "")] : []),
    ...(toolCalls.spent
      ? [part(toolCalls, counts, (toolCalls.limit ?? toolCalls.spent) === 1 ? " tool call" : " tool calls")]
      : []),
  ].join(", ");
}

/** Such as "5,000 tokens, $2.00". */
export function formatBudget({ tokens, usd, toolCalls }: Budget): string {
  const parts = [
    tokens !== undefined && count(tokens, "token"),
    usd !== undefined && dollars.format(usd),
    toolCalls !== undefined && count(toolCalls, "tool call"),
  ];
  return parts.filter(Boolean).join(", ");
}

export function stateOf(of: AgentSummary | RunSummary): string {
  const isAsking = "openApprovals" in of && of.openApprovals > 0 && of.state === "running";
  return of.stopReason ?? (isAsking ? "awaits approval" : of.state);
}

export function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, "");
}

const MAX_EVENTS_NAMED = 3;

/** What a run is waiting for, and which runs it goes on from and to. */
export function notesOn({ state, startsAt, waitingFor = [], continues, successor }: RunSummary): string[] {
  const names = waitingFor.slice(0, MAX_EVENTS_NAMED).map((name) => JSON.stringify(name));
  const others = waitingFor.length > names.length ? " and others" : "";
  return [
    ...(startsAt && state === "queued" ? [`starts at ${formatTime(startsAt)}`] : []),
    ...(names.length > 0 && state !== "ended" ? [`waits for ${names.join(", ")}${others}`] : []),
    ...(continues ? [`continues ${continues}`] : []),
    ...(successor ? [`continued as ${successor}`] : []),
  ];
}

export function headline(run: RunSummary): string {
  const took = run.endedAt === null ? "" : ` after ${((run.endedAt - run.startedAt) / 1_000).toFixed(1)} s`;
  return [`Run ${run.runId}: ${stateOf(run)}${took}`, formatSpend(run.budget), ...notesOn(run)].join("; ");
}

export function failureLines({ error, stoppedAgent, lastAgent, cycle }: RunResult): string[] {
  if (!error) return [];
  const stopped = `"${stoppedAgent ?? lastAgent}" stopped (${error.code}): ${error.message}`;
  return cycle ? [stopped, `Cycle: ${cycle.join(" → ")}`] : [stopped];
}

/** Nothing, unless the run's answer is an earlier run's. */
export function reusedLines({ reused }: RunResult): string[] {
  if (!reused) return [];
  const input = reused.similarity === 1 ? "the same input" : `a similar input (${reused.similarity.toFixed(3)})`;
  return [`The answer was reused from run ${reused.runId}, which had ${input}.`];
}

export function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** One line for each reason, however many agents share it. */
export function parkedLines(agents: AgentSummary[]): string[] {
  const reasons = new Map<string, string>();
  for (const { id, note, stopReason } of agents) {
    if (note && !stopReason && !reasons.has(note)) reasons.set(note, `"${id}" is parked. ${note}`);
  }
  return [...reasons.values()];
}

/** Text as it is, and anything else as JSON. */
export function valueLines(value: unknown): string[] {
  if (value === undefined) return [];
  return (typeof value === "string" ? value : JSON.stringify(value, null, 2)).split(/\r?\n/);
}

/** Begins each line of an agent's text, which then cannot pass for Purser's words. */
export function marginOf(agent: string): string {
  return `${agent} │ `;
}

export function speechLines(agent: string, value: unknown): string[] {
  return valueLines(typeof value === "string" ? value.trimEnd() : value).map((line) => marginOf(agent) + line);
}

/** Nothing, unless a provider's cache was used. */
export function cacheLines({ cache }: Pick<RunStatus, "cache">): string[] {
  if (cache.read + cache.written === 0) return [];
  const percent = ({ hitRate }: { hitRate: number }): string => `${Math.round(hitRate * 100)}%`;
  const roles = Object.entries(cache.byRole).map(([role, use]) => `${role} ${percent(use)}`);
  return [`Cache hits: ${percent(cache)} of input tokens (${roles.join(", ")})`];
}
