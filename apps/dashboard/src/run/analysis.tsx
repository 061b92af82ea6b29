import type { Confidence, FirstError, LogAnalysis, Severity, Suspect } from "@purser/analysis";
import type { ComponentChildren, JSX } from "preact";
import { amount, clip, count, duration, percent, plural, visible, words } from "../format.js";
import { linkTo } from "../place.js";
import { useApi } from "../poll.js";
import { Loaded } from "../ui/loaded.js";
import { Badge, Card, Empty, Fact, Meter, Notice, Table, type Tone } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { runPath } from "./follow.js";
import { AgentLink, EnvelopeLink, type ViewProps } from "./links.js";
import type { RunRecord } from "./record.js";

const TONES: Record<Severity, Tone> = { error: "bad", warning: "warn", info: "plain" };
const [ROWS, FINDINGS] = [10, 40];
const LIVE_MS = 3_000;
/** The API reads a whole run to analyze it, so a larger one waits to be asked. */
const MAX_UNASKED_ENVELOPES = 500;

interface TopProps<Item> {
  title: string;
  columns: string[];
  of: Item[];
  limit?: number;
  children(item: Item): ComponentChildren;
}

/** The start of a ranked list; nothing if it is empty. */
function Top<Item>({ title, columns, of, limit = ROWS, children }: TopProps<Item>): JSX.Element | null {
  if (of.length === 0) return null;
  return (
    <Card title={title} aside={of.length > limit && `The top ${limit}`}>
      <Table columns={columns}>
        {of.slice(0, limit).map((item, index) => (
          <tr key={index}>{children(item)}</tr>
        ))}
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

function Report({ record, analysis }: { record: RunRecord; analysis: LogAnalysis }): JSX.Element {
  const { first_error, suspects, findings, by_agent, tokens, waits, handoffs } = analysis;
  const spenders = Object.entries(by_agent)
    .filter(([id]) => !id.startsWith("@"))
    .map(([id, figures]) => ({ ...figures, id, usd: record.find(id)?.spent.usd ?? 0 }))
    .sort((one, other) => other.usd - one.usd || other.tokens - one.tokens);
  const { spent: usd } = record.latest.run.budget.usd;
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
        <Top title="Where the money went" columns={["Agent", ">Tokens", ">Cost", "Share", ">Failures"]} of={spenders}>
          {(one) => (
            <>
              <td>
                <AgentLink id={one.id} />
              </td>
              <td class="num">{count(one.tokens)}</td>
              <td class="num">{amount("usd", one.usd)}</td>
              <td class="bar">
                <Meter share={usd > 0 ? one.usd / usd : one.tokens / tokens} />
              </td>
              <td class={one.failures > 0 ? "num ink bad" : "num"}>{count(one.failures)}</td>
            </>
          )}
        </Top>
        <Top title="Who waited on whom" columns={["Waiter", "On", ">For", ">Unanswered"]} of={waits}>
          {({ waiter, on, ms, count: times, unanswered }) => (
            <>
              <td>
                <AgentLink id={waiter} />
              </td>
              <td>
                <AgentLink id={on} />
              </td>
              <td class="num">{duration(ms ?? 0)}</td>
              <td class="num">
                {count(unanswered)} <span class="muted">of {count(times)}</span>
              </td>
            </>
          )}
        </Top>
      </div>
      <Top
        title="What handoffs passed on of their sender's task"
        columns={["Handoff", ">Bytes", "Passed on", "Left out"]}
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
    record.isLive ? LIVE_MS : undefined,
  );
  return <Loaded from={analysis}>{(data) => <Report record={record} analysis={data} />}</Loaded>;
}
