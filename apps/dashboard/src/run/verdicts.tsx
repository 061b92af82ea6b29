import type { Outline } from "@purser/api/replies";
import type { Claim, Decision, Envelope, Verdict } from "@purser/core";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { duration, plural, visible } from "../format.js";
import { Choice } from "../ui/filters.js";
import { Pager } from "../ui/loaded.js";
import { Badge, Card, Empty } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { Ladder } from "./ladder.js";
import { EnvelopeLink, type ViewProps } from "./links.js";
import { Whole } from "./payload.js";

const PAGE = 10;

interface Payload {
  verdict?: Verdict;
  claims?: Claim[];
  question?: string;
  acceptance?: { checks: { name: string; ok: boolean; reason?: string }[] };
  decision?: Decision;
}

const TITLES: Record<NonNullable<Outline["topic"]>, (of: Outline) => string> = {
  verdict: ({ sender }) => `${sender} weighed claims`,
  acceptance: ({ sender, recipient }) => `${sender} checked the work of ${recipient}`,
  approval: ({ recipient }) => `${recipient} asked a person`,
};

/** A screen reader lists cards by their titles, so one that repeats is numbered. */
function titleAmong(earlier: Outline[], one: Outline): string {
  const titleOf = (of: Outline): string => TITLES[of.topic ?? "verdict"](of);
  const repeats = earlier.filter((other) => titleOf(other) === titleOf(one)).length;
  return repeats > 0 ? `${titleOf(one)} (${repeats + 1})` : titleOf(one);
}

/** Where none was stated, the task of the agent that weighed the claims is the nearest thing to it. */
function Asked({
  record,
  by,
  question,
}: Pick<ViewProps, "record"> & { by: string; question?: string }): JSX.Element | null {
  const order = record.find(by)?.order;
  if (!question && !order) return null;
  return (
    <div>
      <h3>{question ? "Question" : `No question was stated. The task of ${visible(by)}`}</h3>
      {question || !order ? (
        <Value of={question} />
      ) : (
        <Whole record={record} seq={order.seq}>
          {({ payload }) => <Value of={payload.input ?? payload.deliverable} />}
        </Whole>
      )}
    </div>
  );
}

function Details({ record, of: { payload, sender } }: Pick<ViewProps, "record"> & { of: Envelope }): JSX.Element {
  const { verdict, claims = [], question, acceptance, decision } = payload as Payload;
  if (verdict) {
    return (
      <Ladder verdict={verdict} claims={claims} asked={<Asked record={record} by={sender} question={question} />} />
    );
  }
  return (
    <ul class="few padded">
      {acceptance?.checks.map(({ name, ok, reason }, index) => (
        <li key={index}>
          <Badge tone={ok ? "good" : "bad"}>{ok ? "passed" : "failed"}</Badge>
          <strong>{visible(name)}</strong>
          {reason && <Value of={reason} />}
        </li>
      ))}
      {decision && (
        <li>
          <Badge tone={decision.approved ? "good" : "bad"}>
            {decision.lapsed ?? (decision.approved ? "approved" : "rejected")}
          </Badge>
          {decision.by && <strong>by {visible(decision.by)}</strong>}
          {decision.reason && <Value of={decision.reason} />}
          {decision.result !== undefined && <Value of={decision.result} />}
        </li>
      )}
    </ul>
  );
}

export function Verdicts({ record, query: { topic, after } }: ViewProps): JSX.Element {
  const all = useMemo(
    () => record.envelopes.filter((one) => one.topic && one.topic === (topic ?? one.topic)),
    [record.revision, topic],
  );
  const from = Number(after) || 0;
  const items = all.slice(from, from + PAGE);
  return (
    <>
      <div class="toolbar">
        <Choice name="topic" label="Kind" options={Object.keys(TITLES)} />
        <span class="muted">{plural(all.length, "decision")}</span>
      </div>
      {items.length === 0 && (
        <div class="card">
          <Empty icon="check" title="Nothing has been ruled on">
            The arbiter's verdicts, acceptance checks and people's decisions appear here.
          </Empty>
        </div>
      )}
      {items.map((one, index) => (
        <Card
          key={one.seq}
          title={titleAmong(items.slice(0, index), one)}
          aside={[`at ${duration(one.at - record.latest.run.startedAt)}`, <EnvelopeLink key="link" to={one} />]}
        >
          <Whole record={record} seq={one.seq}>
            {(envelope) => <Details record={record} of={envelope} />}
          </Whole>
        </Card>
      ))}
      <Pager page={{ items, cursor: String(from + PAGE), more: from + PAGE < all.length }} />
    </>
  );
}
