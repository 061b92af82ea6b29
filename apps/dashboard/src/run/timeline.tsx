import type { JSX } from "preact";
import { duration, words } from "../format.js";
import { linkWith } from "../place.js";
import { toneOf } from "../ui/parts.js";
import type { ViewProps } from "./links.js";
import type { Agent } from "./record.js";
import { Tree } from "./tree.js";
import { outcomeOf, subjectOf, type Wait } from "./waits.js";

const TICKS = [0, 0.25, 0.5, 0.75];
const UNITS_MS = [86_400_000, 3_600_000, 60_000, 1_000, 1];
/** Marks that lie in the same ones of this many parts of the run would hide each other, so one is drawn. */
const PARTS = 200;

/** The next length whose quarters are round. It also keeps a live run's bars from shifting at every poll. */
export function roundedUp(ms: number): number {
  const quarter = Math.max(1, ms / TICKS.length);
  const unit = UNITS_MS.find((one) => one <= quarter) as number;
  const step = (unit * 10 ** Math.floor(Math.log10(quarter / unit))) / (quarter < 10 ? 1 : 2);
  return Math.ceil(quarter / step) * step * TICKS.length;
}

export function Axis({ spanMs }: { spanMs: number }): JSX.Element {
  return (
    <span class="axis">
      {TICKS.map((share) => (
        <span key={share}>{share > 0 ? duration(share * spanMs) : "0"}</span>
      ))}
    </span>
  );
}

function lookOf({ on, lease, outcome }: Wait): string {
  if (outcome === "timed_out" || outcome === "failed") return "in-vain";
  return lease !== undefined ? "lease" : on ? "asking" : "person";
}

export function Timeline({ record, query }: ViewProps): JSX.Element {
  const [zoomed, chosen] = [record.find(query.zoom), record.find(query.agent)];
  const startedAt = zoomed?.order?.at ?? record.latest.run.startedAt;
  const spanMs = roundedUp((zoomed?.end?.at ?? record.until) - startedAt);
  const shareOf = (at: number): number => Math.min(1, Math.max(0, (at - startedAt) / spanMs));
  const place = (from: number, to = from): Record<string, string | undefined> => ({
    display: to < startedAt || from > startedAt + spanMs ? "none" : undefined,
    left: `${shareOf(from) * 100}%`,
    width: `${(shareOf(to) - shareOf(from)) * 100}%`,
  });
  const partOf = (at: number): number => Math.round(shareOf(at) * PARTS);
  function distinct<Mark>(marks: Mark[], keyOf: (mark: Mark) => string | number): [string | number, Mark][] {
    return [...new Map(marks.map((mark) => [keyOf(mark), mark]))];
  }

  function cells({ order, end, status, waits, calls }: Agent): JSX.Element {
    const [from, to] = [order?.at ?? startedAt, end?.at ?? record.until];
    const endOf = (wait: Wait): number => Math.min(to, wait.to ?? to);
    // The longest first, so that it hides none that ran beside it.
    const drawn = distinct(waits, (wait) => `${lookOf(wait)} ${partOf(wait.from)} ${partOf(endOf(wait))}`)
      .sort(([, one], [, other]) => endOf(other) - other.from - (endOf(one) - one.from))
      .slice(0, PARTS);
    return (
      <>
        <span class={`cut wide ink ${toneOf(status)}`}>{words(status)}</span>
        <span class="track">
          <i class={`life ${toneOf(status)}`} style={place(from, to)} />
          {drawn.map(([part, wait]) => (
            <i
              key={part}
              class={lookOf(wait)}
              title={`${subjectOf(wait)}: ${outcomeOf(wait, to, !end && record.isLive)}`}
              style={place(wait.from, endOf(wait))}
            />
          ))}
          {distinct(calls, (call) => partOf(call.at)).map(([part, call]) => (
            <i key={part} class="call" title={call.name ?? call.kind} style={place(call.at)} />
          ))}
        </span>
        <span class="num muted">{duration(to - from)}</span>
      </>
    );
  }

  const head = (
    <>
      <span class="wide">Status</span>
      <Axis spanMs={spanMs} />
      <span class="num">Took</span>
    </>
  );
  const legend = (
    <span class="legend muted">
      {chosen && chosen !== zoomed && <a href={linkWith({ zoom: chosen.id })}>Zoom to this agent</a>}
      {zoomed && <a href={linkWith({ zoom: undefined })}>Show the whole run</a>}
      <span class="key call">call ended</span>
      <span class="key asking">asking an agent</span>
      <span class="key person">asking a person</span>
      <span class="key lease">awaiting a lease</span>
      <span class="key in-vain">timed out or failed</span>
    </span>
  );
  return (
    <Tree record={record} query={query} label="Timeline" layout="timeline" head={head} extra={legend}>
      {cells}
    </Tree>
  );
}
