import { type Amounts, DIMENSIONS, type Dimension } from "@purser/core";
import type { AgentRecord, NodeRecord, WholeRun } from "@purser/store/run/runs";

/** A run's three accounts of what it spent: its counters, and each agent's sums from the ledger and the envelopes. */
export interface Books extends WholeRun {
  ledger: Map<string, Amounts>;
  envelopeTokens: Map<string, number>;
}

const amount = (amounts: Amounts | undefined, dimension: Dimension): number => amounts?.[dimension] ?? 0;

export function addTo(total: Amounts, amounts: Amounts): Amounts {
  for (const dimension of DIMENSIONS) total[dimension] = amount(total, dimension) + amount(amounts, dimension);
  return total;
}

/** What must be true of each node by itself. These can be checked however busy the run is. */
export function* checkLimits(agents: AgentRecord[]): Generator<string> {
  for (const { id, node } of agents) {
    for (const dimension of node ? DIMENSIONS : []) {
      const { limit, spent, held, carved, overrun } = node as NodeRecord;
      const used = amount(spent, dimension) + amount(held, dimension) + amount(carved, dimension);
      if (used > (limit[dimension] ?? Number.POSITIVE_INFINITY) + amount(overrun, dimension)) {
        yield `${id} has used ${used} ${dimension} of a limit of ${limit[dimension]}`;
      }
    }
  }
}

function* checkAgents({ run, agents, ledger, envelopeTokens }: Books): Generator<string> {
  for (const { id, spent, held, open, unreported, state } of agents) {
    for (const dimension of DIMENSIONS) {
      const [counted, booked] = [amount(spent, dimension), amount(ledger.get(id), dimension)];
      if (counted !== booked)
        yield `${id} has spent ${counted} ${dimension} by its counter and ${booked} by the ledger`;
      const stillHeld = amount(held, dimension);
      if (stillHeld !== 0 && open === 0) yield `${id} holds ${stillHeld} ${dimension} with no call open`;
    }
    const reported = (envelopeTokens.get(id) ?? 0) + (run.state === "ended" ? 0 : unreported);
    if (reported !== amount(spent, "tokens")) {
      yield `${id} has spent ${amount(spent, "tokens")} tokens by its counter and ${reported} by its envelopes`;
    }
    if (run.state === "ended" && (state !== "ended" || open > 0))
      yield `${id} is still at work in a run that has ended`;
  }
}

/** Works each node's figures out afresh from the agents, from the leaves up. */
function* checkTree({ agents }: Books): Generator<string> {
  const sums = agents.map(() => ({ spent: {} as Amounts, held: {} as Amounts, carved: {} as Amounts }));
  for (const { drawsOn, spent, held } of agents) {
    addTo(sums[drawsOn]?.spent ?? {}, spent);
    addTo(sums[drawsOn]?.held ?? {}, held);
  }
  for (let index = agents.length - 1; index >= 0; index--) {
    const [{ id, node }, sum] = [agents[index] as AgentRecord, sums[index]];
    if (!node || !sum) continue;
    const above = sums[node.parent ?? -1];
    for (const dimension of DIMENSIONS) {
      const limit = node.limit[dimension];
      for (const column of limit === undefined
        ? (["spent", "held"] as const)
        : (["spent", "held", "carved"] as const)) {
        const [stored, summed] = [amount(node[column], dimension), amount(sum[column], dimension)];
        if (stored !== summed)
          yield `the budget of ${id} shows ${stored} ${dimension} ${column}, but its agents ${summed}`;
      }
      const left = (limit ?? 0) - amount(sum.spent, dimension) - amount(sum.held, dimension);
      const unused = node.closed ? 0 : Math.max(limit === undefined ? 0 : left, amount(sum.carved, dimension));
      if (above) addTo(above.carved, { [dimension]: unused });
    }
    if (!above) continue;
    addTo(above.spent, sum.spent);
    addTo(above.held, sum.held);
  }
}

/** Every way in which books that were read at one moment fail to agree. Money is in nano-dollars. */
export function checkBooks(books: Books): string[] {
  return [...checkLimits(books.agents), ...checkAgents(books), ...checkTree(books)];
}
