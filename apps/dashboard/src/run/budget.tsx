import type { Dimension, RunStatus } from "@purser/core";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amount, DIMENSIONS, percent, plural, UNITS, visible } from "../format.js";
import { linkWith } from "../place.js";
import { useApi } from "../poll.js";
import { Loaded } from "../ui/loaded.js";
import { Card, Empty, Meter } from "../ui/parts.js";
import { runPath } from "./follow.js";
import type { ViewProps } from "./links.js";
import type { Agent, Amounts, RunRecord } from "./record.js";
import { Tree } from "./tree.js";

const RANKED = 5;
/** The limits are read with every agent, so a larger run has them read less often. */
const AGENTS_A_SECOND = 2_000;

function Ranking({
  title,
  unit,
  spends,
}: {
  title: string;
  unit: Dimension;
  spends: [string, Amounts][];
}): JSX.Element {
  const sums = new Map<string, number>();
  for (const [name, spent] of spends) sums.set(name, (sums.get(name) ?? 0) + spent[unit]);
  const ranked = [...sums].filter(([, value]) => value > 0).sort(([, one], [, other]) => other - one);
  const sumOf = (some: typeof ranked): number => some.reduce((sum, [, value]) => sum + value, 0);
  const [total, rest] = [sumOf(ranked), ranked.slice(RANKED)];
  return (
    <Card title={title}>
      {ranked.length === 0 && <Empty title="Nothing was spent" />}
      <div class="ranking">
        {ranked.slice(0, RANKED).map(([name, value]) => (
          <div key={name}>
            <span class="cut">{visible(name)}</span>
            <Meter share={value / total} />
            <span class="num">{amount(unit, value)}</span>
          </div>
        ))}
        {rest.length > 0 && (
          <div class="muted">
            <span>{plural(rest.length, "other")}</span>
            <Meter share={sumOf(rest) / total} />
            <span class="num">{amount(unit, sumOf(rest))}</span>
          </div>
        )}
      </div>
    </Card>
  );
}

/** What each agent and those under it spent. It is from the ledger, and so of the same moment as the heading. */
function branchTotals({ agents }: RunRecord, unit: Dimension): Map<Agent, number> {
  const totals = new Map<Agent, number>();
  // A child always comes after its parent.
  for (const agent of agents.toReversed()) {
    const total = (totals.get(agent) ?? 0) + agent.spent[unit];
    totals.set(agent, total);
    if (agent.parent) totals.set(agent.parent, (totals.get(agent.parent) ?? 0) + total);
  }
  return totals;
}

function Accounts({ record, query, unit, status }: ViewProps & { unit: Dimension; status: RunStatus }): JSX.Element {
  const accounts = useMemo(() => new Map(status.agents.map((agent) => [agent.id, agent])), [status]);
  const [spentBy, compare] = useMemo(() => {
    const totals = branchTotals(record, unit);
    const totalOf = (agent: Agent): number => totals.get(agent) ?? 0;
    return [totalOf, (one: Agent, other: Agent): number => totalOf(other) - totalOf(one)] as const;
  }, [record.revision, unit]);

  const hasEstimates = record.budget[unit].estimated > 0;

  function cells(agent: Agent): JSX.Element {
    // A limit also covers what was spent by those who had the task before.
    const {
      spent: used = 0,
      estimated = 0,
      held = 0,
      limit = null,
    } = (agent.parent ? accounts.get(agent.id)?.budget : record.budget)?.[unit] ?? {};
    return (
      <>
        <span class="num wide">{amount(unit, agent.spent[unit])}</span>
        <span class="num">{amount(unit, spentBy(agent))}</span>
        {hasEstimates && <span class="num muted wide">{estimated > 0 && amount(unit, estimated)}</span>}
        <span class="num muted wide">{held > 0 && amount(unit, held)}</span>
        <span class="num">{limit === null ? <span class="muted">–</span> : amount(unit, limit)}</span>
        <span class="gauge wide">
          {limit !== null && <Meter share={used / limit} held={held / limit} isLimit />}
          {limit !== null && <span class="num muted">{percent(used / limit || 0)}</span>}
        </span>
      </>
    );
  }

  const head = (
    <>
      <span class="num wide">Itself</span>
      <span class="num">With its agents</span>
      {hasEstimates && <span class="num wide">Estimated</span>}
      <span class="num wide">Held</span>
      <span class="num">Own limit</span>
      <span class="wide">Limit used</span>
    </>
  );
  return (
    <Tree
      record={record}
      query={query}
      label="Budget tree"
      layout={hasEstimates ? "budget estimates" : "budget"}
      head={head}
      compare={compare}
    >
      {cells}
    </Tree>
  );
}

export function Budget({ record, query }: ViewProps): JSX.Element {
  const { runId, budget } = record.latest.run;
  const unit = DIMENSIONS.find((one) => one === query.unit) ?? (budget.usd.spent > 0 ? "usd" : "tokens");
  const status = useApi<RunStatus>(
    runPath(runId),
    record.isLive ? 1_000 * Math.ceil((record.agents.length + 1) / AGENTS_A_SECOND) : undefined,
  );
  return (
    <>
      <nav class="segments" aria-label="Unit">
        {DIMENSIONS.map((one) => (
          <a key={one} href={linkWith({ unit: one })} aria-current={one === unit}>
            {UNITS[one]}
          </a>
        ))}
      </nav>
      <div class="columns">
        <Ranking title="By role" unit={unit} spends={record.agents.map(({ role, spent }) => [role, spent])} />
        <Ranking title="By model, tool and step" unit={unit} spends={[...record.spentOn]} />
      </div>
      <Loaded from={status}>{(data) => <Accounts record={record} query={query} unit={unit} status={data} />}</Loaded>
    </>
  );
}
