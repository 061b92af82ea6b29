import type { BookedCall, CallSummary } from "@purser/core";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amount, count, duration, plural, visible, words } from "../../format.js";
import { adjust, linkTo, linkWith } from "../../place.js";
import { Choice, Search } from "../../ui/filters.js";
import { Icon } from "../../ui/icon.js";
import { Loaded } from "../../ui/loaded.js";
import { Rows } from "../../ui/rows.js";
import { runPath } from "../follow.js";
import type { ViewProps } from "../links.js";
import { Axis, roundedUp } from "../timeline.js";
import { tookMs, useCalls, useContent } from "./follow.js";
import { Round, TONES } from "./round.js";
import { NoCalls } from "./transcript.js";

type Order = (one: CallSummary, other: CallSummary, now: number) => number;

const ORDERS = new Map<string, Order>([
  ["start", () => 0],
  ["cost", ({ cost: one }, { cost: other }) => other.usd - one.usd || other.tokens - one.tokens],
  ["tokens", (one, other) => other.cost.tokens - one.cost.tokens],
  ["time", (one, other, now) => tookMs(other, now) - tookMs(one, now)],
]);

function Chosen({ record, call }: Pick<ViewProps, "record"> & { call: BookedCall }): JSX.Element {
  const { runId } = record.latest.run;
  const { id, agent } = call.summary;
  const href = linkTo(runPath(runId, "/transcript"), { call: id });
  return (
    <aside class="card panel" aria-label="The call">
      <header>
        <a class="cut" href={href}>
          In the transcript of {visible(agent)}
        </a>
        <a class="button quiet" href={linkWith({ call: undefined })} aria-label="Close">
          <Icon name="close" />
        </a>
      </header>
      <Loaded from={useContent(runId, [call])}>
        {(read) => <Round key={id} {...{ runId, call, href }} content={read.get(id)} now={record.until} />}
      </Loaded>
    </aside>
  );
}

function List({ record, query, all }: ViewProps & { all: BookedCall[] }): JSX.Element {
  const { search = "", kind, state, sort = "start" } = query;
  const items = useMemo(() => {
    const [part, order] = [search.trim().toLowerCase(), ORDERS.get(sort)];
    const kept = all.filter(({ summary: one }) => {
      const isNamed = `${one.agent}\n${one.name}`.toLowerCase().includes(part);
      return isNamed && one.kind === (kind ?? one.kind) && one.state === (state ?? one.state);
    });
    return kept.sort((one, other) => order?.(one.summary, other.summary, record.until) ?? 0);
  }, [all, search, kind, state, sort]);
  const { startedAt } = record.latest.run;
  const spanMs = roundedUp(record.until - startedAt);
  const percent = (ms: number): string => `${Math.min(1, Math.max(0, ms / spanMs)) * 100}%`;
  const chosen = all.find(({ summary }) => summary.id === query.call);
  const usd = items.reduce((sum, { summary }) => sum + summary.cost.usd, 0);
  const head = (
    <>
      <span>Agent → call</span>
      <Axis spanMs={spanMs} />
      <span class="num wide">Took</span>
      <span class="num wide">Tokens</span>
      <span class="num">Cost</span>
    </>
  );
  return (
    <div class="split">
      <div class="stack view">
        <div class="toolbar">
          <Search name="search" label="Find by name" />
          <Choice name="kind" label="Kind" options={["model", "tool"]} />
          <Choice name="state" label="State" options={Object.keys(TONES).filter((one) => one !== "unrecorded")} />
          <select
            aria-label="Order"
            value={sort}
            onChange={({ currentTarget }) => adjust({ sort: currentTarget.value })}
          >
            {[...ORDERS.keys()].map((name) => (
              <option key={name} value={name}>
                By {name}
              </option>
            ))}
          </select>
          <span class="muted">
            {plural(items.length, "call")}, {amount("usd", usd)}
          </span>
        </div>
        <Rows
          label="Calls"
          layout="calls"
          head={head}
          items={items}
          selected={chosen ? items.indexOf(chosen) : -1}
          onSelect={({ summary }) => adjust({ call: summary.id })}
        >
          {({ summary: one }) => (
            <>
              <span class="cut">
                <span class="muted">{visible(one.agent)} →</span> {visible(one.name)}{" "}
                {one.state !== "done" && <span class={`ink ${TONES[one.state]}`}>{words(one.state)}</span>}
              </span>
              <span class="track">
                <i
                  class={`life ${one.state === "done" && one.kind === "tool" ? "plain" : TONES[one.state]}`}
                  style={{ left: percent(one.startedAt - startedAt), width: percent(tookMs(one, record.until)) }}
                />
              </span>
              <span class="num muted wide">{one.state !== "unrecorded" && duration(tookMs(one, record.until))}</span>
              <span class="num wide">{one.cost.tokens > 0 && count(one.cost.tokens)}</span>
              <span class="num">{one.cost.usd > 0 && amount("usd", one.cost.usd)}</span>
            </>
          )}
        </Rows>
      </div>
      {chosen && <Chosen record={record} call={chosen} />}
    </div>
  );
}

/** All of a run's calls, each with a bar that shows what ran beside it. */
export function Calls(props: ViewProps): JSX.Element {
  return (
    <Loaded from={useCalls(props.record.latest.run.runId)}>
      {(all) => (all.length === 0 ? <NoCalls isLive={props.record.isLive} /> : <List {...props} all={all} />)}
    </Loaded>
  );
}
