import type { Figures, Trends as Reply, TrendRange } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller, type Query, withQuery } from "../api.js";
import { countOutcomes, OUTCOMES, type Outcome } from "../endings.js";
import { amount, count, duration, plural } from "../format.js";
import { linkTo, linkWith, type Place } from "../place.js";
import { useApi } from "../poll.js";
import { Choice, Search } from "../ui/filters.js";
import { Loaded } from "../ui/loaded.js";
import { Card, Empty, Heading, Notice, Stat, Table } from "../ui/parts.js";
import { Chart, roundGaps, type Step } from "./chart.js";

const POLL_MS = 10_000;
const [SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS] = [1_000, 60_000, 3_600_000, 86_400_000];
const RANGES: Record<TrendRange, string> = {
  "1h": "1 h",
  "6h": "6 h",
  "24h": "24 h",
  "7d": "7 days",
  "30d": "30 days",
};
const OUTCOME_NAMES: Record<Outcome, string> = {
  done: "Done",
  failed: "Failed",
  stopped: "Stopped",
  cancelled: "Cancelled",
};
const COLUMNS = [
  ">Runs",
  ...OUTCOMES.map((one) => `>${OUTCOME_NAMES[one]}`),
  ">Cost",
  ">Tokens",
  ">Median",
  ">95th percentile",
];

const DURATION_GAPS = [
  ...roundGaps(1).slice(0, 13),
  ...[30 * SECOND_MS, ...[1, 2, 5, 10, 30].map((minutes) => minutes * MINUTE_MS)],
  ...[1, 2, 6, 12].map((hours) => hours * HOUR_MS),
  ...roundGaps(DAY_MS),
];

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const dayAndClock = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
const compactUsd = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  notation: "compact",
  maximumSignificantDigits: 3,
});

const took = (ms: number | null): string => (ms === null ? "–" : duration(ms));

function durationTick(ms: number): string {
  const units = { d: DAY_MS, h: HOUR_MS, min: MINUTE_MS, s: SECOND_MS };
  const [unit, unitMs] = Object.entries(units).find(([, size]) => ms >= size) ?? ["ms", 1];
  return ms === 0 ? "0" : `${Number((ms / unitMs).toFixed(1))} ${unit}`;
}

/** `filter` finds the runs that the figures are of. */
function Row({ name, figures, filter }: { name: string; figures: Figures; filter: Query }): JSX.Element {
  const outcomes = countOutcomes(figures.endings);
  return (
    <tr>
      <td>
        <a href={linkTo("/runs", { ...filter, state: "ended" })}>{name}</a>
      </td>
      <td class="num">{count(figures.runs)}</td>
      {OUTCOMES.map((outcome) => (
        <td key={outcome} class={outcome === "failed" && outcomes.failed > 0 ? "num ink bad" : "num"}>
          {count(outcomes[outcome])}
        </td>
      ))}
      <td class="num">{amount("usd", figures.usd)}</td>
      <td class="num">{count(figures.tokens)}</td>
      <td class="num">{took(figures.medianMs)}</td>
      <td class="num">{took(figures.p95Ms)}</td>
    </tr>
  );
}

function Totals({ total, filter }: { total: Figures; filter: Query }): JSX.Element {
  const { failed, stopped } = countOutcomes(total.endings);
  return (
    <dl class="stats card">
      <Stat label="Runs ended">
        <a href={linkTo("/runs", { ...filter, state: "ended" })}>{count(total.runs)}</a>
      </Stat>
      <Stat label="Failed">
        <a href={linkTo("/runs", { ...filter, stopReason: "failed" })}>{count(failed)}</a>
      </Stat>
      <Stat label="Stopped" note="by a limit">
        {count(stopped)}
      </Stat>
      <Stat label="Cost">{amount("usd", total.usd)}</Stat>
      <Stat label="Median duration">{took(total.medianMs)}</Stat>
      <Stat label="95th percentile">{took(total.p95Ms)}</Stat>
    </dl>
  );
}

function Charts({ trends, whose }: { trends: Reply; whose: Query }): JSX.Element {
  const { stepMs, total, roles } = trends;
  const filterOf = (at: number): Query => ({ ...whose, since: at, until: at + stepMs });
  const nameOf = (at: number): string =>
    stepMs < DAY_MS ? dayAndClock.formatRange(at, at + stepMs) : day.format(at + stepMs / 2);
  const steps = trends.steps.map(
    ({ at }): Step => ({
      tick: stepMs > HOUR_MS ? day.format(at + stepMs / 2) : clock.format(at),
      name: nameOf(at),
      link: linkTo("/runs", { ...filterOf(at), state: "ended" }),
    }),
  );
  const each = (read: (figures: Figures) => number | null): (number | null)[] => trends.steps.map(read);
  const all: Query = { ...whose, since: trends.steps[0]?.at };
  const outcomes = countOutcomes(total.endings);
  // A fleet whose models have no prices spends only tokens.
  const unit = total.usd === 0 && total.tokens > 0 ? "tokens" : "usd";
  return (
    <>
      <Totals total={total} filter={all} />
      <Chart
        title="Outcomes"
        summary={`Bar chart of ${plural(total.runs, "run")}: ${OUTCOMES.map((one) => `${count(outcomes[one])} ${one}`).join(", ")}.`}
        kind="bars"
        steps={steps}
        series={OUTCOMES.map((one) => ({
          name: OUTCOME_NAMES[one],
          look: `of-${one}`,
          values: each(({ endings }) => countOutcomes(endings)[one]),
        }))}
        format={count}
        formatTick={compact.format}
        gaps={roundGaps(1)}
      />
      <div class="columns">
        <Chart
          title="Spend"
          summary={`Bar chart of spend: ${amount("usd", total.usd)} and ${plural(total.tokens, "token")} in all.`}
          kind="bars"
          steps={steps}
          series={[
            { name: unit === "usd" ? "Cost" : "Tokens", look: "of-spend", values: each((figures) => figures[unit]) },
          ]}
          format={(value) => amount(unit, value)}
          formatTick={(unit === "usd" ? compactUsd : compact).format}
          gaps={roundGaps(unit === "usd" ? 0.0001 : 1)}
        />
        <Chart
          title="Duration"
          summary={`Line chart of duration: the median is ${took(total.medianMs)}, and the 95th percentile ${took(total.p95Ms)}.`}
          kind="lines"
          steps={steps}
          series={[
            { name: "Median", look: "of-median", values: each(({ medianMs }) => medianMs) },
            { name: "95th percentile", look: "of-tail", values: each(({ p95Ms }) => p95Ms) },
          ]}
          format={duration}
          formatTick={durationTick}
          gaps={DURATION_GAPS}
        />
      </div>
      <Card title="By role" aside="The role that a run began at">
        <Table columns={["Role", ...COLUMNS]}>
          {roles.map((one) => (
            <Row key={one.role} name={one.role} figures={one} filter={{ ...all, role: one.role }} />
          ))}
        </Table>
      </Card>
      <details class="card as-table">
        <summary>The charts as a table</summary>
        <Table columns={["Started", ...COLUMNS]}>
          {trends.steps.map((one) => (
            <Row key={one.at} name={nameOf(one.at)} figures={one} filter={filterOf(one.at)} />
          ))}
        </Table>
      </details>
    </>
  );
}

/** `roles` is absent for a tenant, who may not list them. */
export function Trends({ query, roles }: Pick<Place, "query"> & { roles?: string[] }): JSX.Element {
  const { range = "24h", role, tenant } = query;
  const zoneHours = Math.floor(-new Date().getTimezoneOffset() / 60);
  const trends = useApi<Reply>(withQuery("/internal/trends", { range, role, tenant, zoneHours }), POLL_MS);
  const isBound = Boolean(useContext(Caller).tenant);
  return (
    <>
      <Heading title="Trends" note="Runs that have ended, by when they started" />
      <div class="toolbar">
        <nav class="segments" aria-label="Range">
          {Object.entries(RANGES).map(([one, label]) => (
            <a key={one} href={linkWith({ range: one })} aria-current={one === range}>
              {label}
            </a>
          ))}
        </nav>
        <Choice name="role" label="Role" options={roles ?? trends.data?.roles.map((one) => one.role) ?? []} />
        {!isBound && <Search name="tenant" label="Tenant" exact />}
      </div>
      <Loaded from={trends}>
        {(data) => (
          <>
            {data.isPartial && (
              <Notice tone="warn" title="Some older runs are not counted yet.">
                An earlier release stored them. A worker of this release adds them in the background.
              </Notice>
            )}
            {data.total.runs > 0 ? (
              <Charts trends={data} whose={{ role, tenant }} />
            ) : (
              <div class="card">
                <Empty icon="chart" title="Nothing to chart in this range">
                  A run is counted from its end until it is deleted. Try a longer range, or see{" "}
                  <a href={linkTo("/runs", { role, tenant, state: "live" })}>the live runs</a>.
                </Empty>
              </div>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
