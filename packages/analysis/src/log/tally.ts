import type { AgentFigures, LogAnalysis, LogFinding, Suspect } from "./types.js";

const MAX_NAMES = 100_000;

/** The totals of a log that has speakers, but no routes or causes. */
export class Tally {
  runs = 0;
  private readonly kinds = new Map<string, number>();
  private readonly agents = new Map<string, Omit<AgentFigures, "failure_rate">>();

  add(agent: string, kind: string, tokens = 0, hasFailed = false): void {
    const name = this.agents.has(agent) || this.agents.size < MAX_NAMES ? agent : "other";
    const figures = this.agents.get(name) ?? { messages: 0, tokens: 0, failures: 0 };
    figures.messages++;
    figures.tokens += tokens;
    figures.failures += Number(hasFailed);
    this.agents.set(name, figures);
    this.kinds.set(kind, (this.kinds.get(kind) ?? 0) + 1);
  }

  analysis(findings: LogFinding[], suspects: Suspect[]): LogAnalysis {
    const agents = [...this.agents].sort(([one], [other]) => (one < other ? -1 : 1));
    const sum = (field: "messages" | "tokens"): number => agents.reduce((total, [, one]) => total + one[field], 0);
    return {
      messages: sum("messages"),
      runs: this.runs,
      tokens: sum("tokens"),
      kinds: Object.fromEntries([...this.kinds].sort()),
      cycle: null,
      by_agent: Object.fromEntries(
        agents.map(([name, one]) => [name, { ...one, failure_rate: one.failures / one.messages }]),
      ),
      findings,
      first_error: null,
      suspects,
      edges: [],
      waits: [],
      handoffs: [],
      omitted: { edges: 0, handoffs: 0 },
    };
  }
}
