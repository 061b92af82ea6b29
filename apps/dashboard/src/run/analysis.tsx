import type { Confidence, FirstError, LogAnalysis, Severity, Suspect, Waiting } from "@purser/analysis";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amount, clip, count, duration, percent, plural, visible, words } from "../format.js";
import { linkTo } from "../place.js";
import { useApi } from "../poll.js";
import { Loaded } from "../ui/loaded.js";
import { Badge, Card, Empty, Fact, Meter, Notice, Table, type Tone } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { runPath } from "./follow.js";
import { AgentLink, EnvelopeLink, type ViewProps } from "./links.js";
import { type Agent, addTo, nothingSpent, type RunRecord } from "./record.js";

const TONES: Record<Severity, Tone> = { error: "bad", warning: "warn", info: "plain" };
const [ROWS, FINDINGS] = [10, 40];
/** How often a live run is analyzed, for each so many of its envelopes. */
const [LIVE_MS, ENVELOPES_A_TURN] = [2_000, 2_000];
/** The API reads a whole run to analyze it, so a larger one waits to be asked. */
const MAX_UNASKED_ENVELOPES = 500;

interface TopProps<Item> {
  title: string;
  columns: string[];
  of: Item[];
  limit?: number;
  /** What a row is about, so that it keeps the focus when it changes rank. */
  keyOf(item: Item): string;
  children(item: Item): ComponentChildren;
  /** Rows of sums, for which it stays in columns even on a phone. */
  foot?: ComponentChildren;
}

/** The start of a ranked list; nothing if it is empty. */
function Top<Item>({ title, columns, of, limit = ROWS, keyOf, children, foot }: TopProps<Item>): JSX.Element | null {
  if (of.length === 0) return null;
  return (
    <Card title={title} aside={of.length > limit && `The top ${limit}`}>
      <Table columns={columns} wraps={!foot}>
        {of.slice(0, limit).map((item) => (
          <tr key={keyOf(item)}>{children(item)}</tr>
        ))}
        {foot}
      </Table>
    </Card>
  );
}

function Story({ record, error }: { record: RunRecord; error: FirstError }): JSX.Element {
  const { message, severity, reason, assumption, path, let_through, caught_by, downstream } = error;
  const link = ({ msg_id }: { msg_id: string }): JSX.Element => (
    <EnvelopeLink key={msg_id} to={record.message(msg_id)} />
  );
  return (
    <Card title="First error" aside={<Badge tone={TONES[severity]}>{reason}</Badge>}>
      <p class="padded lead">{visible(message)}</p>
      <dl class="facts">
        <Fact label="Came in at">{link(error)}</Fact>
        {assumption && (
          <Fact label="Assumption">
            <code>{visible(assumption.field)}</code> = <Value of={assumption.value} />
          </Fact>
        )}
        {path.length > 1 && <Fact label="Went on by">{path.slice(1, ROWS + 1).map(link)}</Fact>}
        {let_through && (
          <Fact label="Let through by">
            {let_through.checks.length > 0
              ? `The checks ${visible(let_through.checks.join(", "))}`
              : "A handoff with no acceptance check"}
            {link(let_through)}
          </Fact>
        )}
        <Fact label="Caught by">{caught_by ? link(caught_by) : "Nothing"}</Fact>
        <Fact label="Downstream">
          {plural(downstream.messages, "envelope")} and {plural(downstream.tokens, "token")}
          {downstream.agents.length > 0 && `, from ${clip(visible(downstream.agents.join(", ")), 200)}`}
        </Fact>
      </dl>
    </Card>
  );
}

const SURENESS: Record<Confidence, [label: string, tone: Tone]> = {
  certain: ["certain: the log records it", "bad"],
  moderate: ["a guess from the text", "warn"],
  weak: ["a weak guess from the text", "plain"],
  none: ["no sign of error", "plain"],
};

function Suspects({ record, suspects }: { record: RunRecord; suspects: Suspect[] }): JSX.Element {
  const hasSigns = suspects.some(({ confidence }) => confidence !== "none");
  return (
    <Top
      title={hasSigns ? "Suspects" : "Where to begin, if the outcome was wrong"}
      columns={["Step", "Why", "How sure"]}
      of={suspects}
      keyOf={({ step, signal }) => `${step} ${signal}`}
    >
      {({ id, signal, confidence, recovered, message, evidence }) => (
        <>
          <td>
            <EnvelopeLink to={record.message(id ?? null)} />
          </td>
          <td class="wrap prose">
            <Badge tone="plain">{words(signal)}</Badge> {visible(message)}{" "}
            {evidence.text && <code>{visible(evidence.text)}</code>}
            {evidence.id !== id && <EnvelopeLink to={record.message(evidence.id ?? null)} />}
          </td>
          <td>
            <Badge tone={recovered ? "plain" : SURENESS[confidence][1]}>{SURENESS[confidence][0]}</Badge>
            {recovered && <div class="muted">The run got past it</div>}
          </td>
        </>
      )}
    </Top>
  );
}

/** From the ledger, as the heading's figures are. An envelope tells only of what was spent before it was sent. */
function Money({ record, figures }: { record: RunRecord; figures: LogAnalysis["by_agent"] }): JSX.Element {
  const ranked = useMemo(
    () =>
      record.agents.toSorted(({ spent: one }, { spent: other }) => other.usd - one.usd || other.tokens - one.tokens),
    [record.revision],
  );
  const measure = record.budget.usd.spent > 0 ? "usd" : "tokens";
  function cells(agents: Agent[], isAll = false): JSX.Element {
    const spent = nothingSpent();
    for (const agent of agents) addTo(spent, agent.spent);
    const failures = agents.reduce((sum, { id }) => sum + (figures[id]?.failures ?? 0), 0);
    return (
      <>
        <td class="num">{count(spent.tokens)}</td>
        <td class="num">{amount("usd", spent.usd)}</td>
        <td class="bar">{!isAll && <Meter share={spent[measure] / record.budget[measure].spent} />}</td>
        <td class={failures > 0 ? "num ink bad" : "num"}>{count(failures)}</td>
      </>
    );
  }
  const foot = (
    <>
      {ranked.length > ROWS && (
        <tr>
          <td class="muted">{plural(ranked.length - ROWS, "other")}</td>
          {cells(ranked.slice(ROWS))}
        </tr>
      )}
      <tr class="total">
        <td>In all</td>
        {cells(ranked, true)}
      </tr>
    </>
  );
  return (
    <Top
      title="Where the money went"
      columns={["Agent", ">Tokens", ">Cost", "Share", ">Failures"]}
      of={ranked}
      keyOf={({ id }) => id}
      foot={foot}
    >
      {(agent) => (
        <>
          <td>
            <AgentLink id={agent.id} />
          </td>
          {cells([agent])}
        </>
      )}
    </Top>
  );
}

function Waits({ of }: { of: Waiting[] }): JSX.Element {
  return (
    <Top
      title="Who waited on whom"
      columns={["Waiter", "On", ">For", "Outcome"]}
      of={of}
      keyOf={({ waiter, on, lease }) => JSON.stringify([waiter, on, lease])}
    >
      {({ waiter, on, lease, ms, count: times, unanswered, failed = 0, timed_out = 0, open = 0 }) => (
        <>
          <td>
            <AgentLink id={waiter} />
          </td>
          <td>
            <AgentLink id={on} />
            {lease !== undefined && <div class="muted">for the lease {visible(clip(lease, 40))}</div>}
          </td>
          <td class="num">{ms !== null && duration(ms)}</td>
          <td>
            {Object.entries({
              [lease === undefined ? "answered" : "granted"]: times - unanswered - failed - timed_out - open,
              failed,
              "still waiting": open,
              "timed out": timed_out,
              unanswered,
            }).map(([outcome, some]) => some > 0 && <div key={outcome}>{`${count(some)} ${outcome}`}</div>)}
          </td>
        </>
      )}
    </Top>
  );
}

function Report({ record, analysis }: { record: RunRecord; analysis: LogAnalysis }): JSX.Element {
  const { first_error, suspects, findings, by_agent, waits, handoffs } = analysis;
  return (
    <>
      {first_error && <Story record={record} error={first_error} />}
      {!first_error && findings.length === 0 && (
        <div class="card">
          <Empty icon="check" title="No findings" />
        </div>
      )}
      <Suspects record={record} suspects={suspects} />
      <Top
        title="Findings"
        columns={["Finding", "First seen"]}
        limit={FINDINGS}
        keyOf={({ kind, msg_ids: [id], message }) => `${kind} ${id ?? message}`}
        of={findings.filter(({ message }) => message !== first_error?.message)}
      >
        {({ kind, severity, message, msg_ids: [id] }) => (
          <>
            <td class="wrap prose">
              <span class={`badge status ${TONES[severity]}`} title={severity}>
                {words(kind)}
              </span>{" "}
              {visible(message)}
            </td>
            <td>
              <EnvelopeLink to={record.message(id ?? null)} />
            </td>
          </>
        )}
      </Top>
      <div class="columns top">
        <Money record={record} figures={by_agent} />
        <Waits of={waits} />
      </div>
      <Top
        title="What handoffs passed on of their sender's task"
        columns={["Handoff", ">Bytes", "Passed on", "Left out"]}
        keyOf={({ msg_id }) => msg_id}
        of={handoffs
          .filter(({ share, left_out, refs_left_out }) => share < 1 || left_out.length + refs_left_out.length > 0)
          .sort((one, other) => one.share - other.share)}
      >
        {({ msg_id, bytes, share, left_out, refs_left_out }) => (
          <>
            <td>
              <EnvelopeLink to={record.message(msg_id)} />
            </td>
            <td class="num">{count(bytes)}</td>
            <td class="bar">
              <span class="gauge">
                <Meter share={share} />
                <span class="num muted">{percent(share)}</span>
              </span>
            </td>
            <td class="wrap">
              {clip(visible([...left_out, ...refs_left_out].join(", ")), 200) || <span class="muted">nothing</span>}
            </td>
          </>
        )}
      </Top>
    </>
  );
}

/** A run in which every agent is `done` may still have gone wrong on the way. */
export function Headline({ record }: { record: RunRecord }): JSX.Element | null {
  const path = runPath(record.latest.run.runId, "/analysis");
  const isCheap = !record.isLive && !record.latest.more && record.envelopes.length <= MAX_UNASKED_ENVELOPES;
  const { data } = useApi<LogAnalysis>(isCheap ? `/internal${path}` : undefined);
  const found = data?.first_error ?? data?.findings.find(({ kind }) => kind === "stale_source");
  if (!found) return null;
  return (
    <Notice tone={TONES[found.severity]} title={data?.first_error ? "First error." : "Stale source."}>
      {visible(found.message)} <a href={linkTo(path)}>See why</a>
    </Notice>
  );
}

export function Analysis({ record }: ViewProps): JSX.Element {
  const analysis = useApi<LogAnalysis>(
    `/internal${runPath(record.latest.run.runId, "/analysis")}`,
    record.isLive ? LIVE_MS * Math.ceil((record.envelopes.length + 1) / ENVELOPES_A_TURN) : undefined,
  );
  return <Loaded from={analysis}>{(data) => <Report record={record} analysis={data} />}</Loaded>;
}
