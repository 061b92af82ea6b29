import { isAgent } from "./envelope.js";
import type { Log } from "./order.js";
import { Flag, type Table } from "./table.js";
import type { AgentFigures, Edge, LogAnalysis } from "./types.js";

const MAX_ROUTES = 50_000;

function sortedByKey<Value>(map: Map<string, Value>): Record<string, Value> {
  return Object.fromEntries([...map].sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** Adds up who sent what to whom, over all runs. */
export class Figures {
  readonly agents = new Map<string, AgentFigures>();
  private readonly kinds = new Map<string, number>();
  private readonly edges = new Map<number, Omit<Edge, "kinds" | "on_cycle"> & { kinds: Map<string, number> }>();
  omittedEdges = 0;
  private tokens = 0;
  private runs = 0;

  addRun(log: Log, rows: Int32Array): void {
    this.runs++;
    for (const row of rows) this.count(log.table, row);
  }

  summary(cycle: string[] | null): Pick<LogAnalysis, "runs" | "tokens" | "kinds" | "cycle" | "by_agent" | "edges"> {
    const onCycle = new Set(cycle?.slice(1).map((to, index) => `${cycle[index]}\n${to}`));
    return {
      runs: this.runs,
      tokens: this.tokens,
      kinds: sortedByKey(this.kinds),
      cycle,
      by_agent: sortedByKey(this.agents),
      edges: [...this.edges.values()].map((edge) => ({
        ...edge,
        kinds: sortedByKey(edge.kinds),
        on_cycle: onCycle.has(`${edge.from}\n${edge.to}`),
      })),
    };
  }

  private figuresOf(agent: string): AgentFigures {
    if (!this.agents.has(agent)) this.agents.set(agent, { messages: 0, tokens: 0, failures: 0, failure_rate: 0 });
    return this.agents.get(agent) as AgentFigures;
  }

  private count(table: Table, row: number): void {
    const [from, to, kind, tokens] = [table.sender(row), table.recipient(row), table.kind(row), table.tokens.get(row)];
    const agent = this.figuresOf(from);
    agent.messages++;
    agent.tokens += tokens;
    agent.failures += Number(table.is(row, Flag.failed));
    agent.failure_rate = agent.failures / agent.messages;
    if (isAgent(to)) this.figuresOf(to);
    this.tokens += tokens;
    this.kinds.set(kind, (this.kinds.get(kind) ?? 0) + 1);

    const route = table.route(row);
    if (!this.edges.has(route) && this.edges.size < MAX_ROUTES) {
      this.edges.set(route, { from, to, messages: 0, tokens: 0, kinds: new Map() });
    }
    const edge = this.edges.get(route);
    if (!edge) return void this.omittedEdges++;
    edge.messages++;
    edge.tokens += tokens;
    edge.kinds.set(kind, (edge.kinds.get(kind) ?? 0) + 1);
  }
}
