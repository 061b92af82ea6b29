import type { Approval, Decision } from "@purser/core";
import type { JSX } from "preact";
import { dateTime, visible } from "../format.js";
import { Badge, Fact } from "../ui/parts.js";
import { Scroller } from "../ui/scroller.js";
import { Value } from "../ui/value.js";
import { toneFor, verdictOf } from "./words.js";

function Given({ label, value }: { label: string; value: unknown }): JSX.Element | null {
  return value === undefined ? null : (
    <Fact label={label}>
      <Value of={value} />
    </Fact>
  );
}

/** All that a person needs in order to decide. The summary is the fleet's own account, so the arguments are shown too. */
export function Asked({ approval: { kind, tenant, summary, args } }: { approval: Approval }): JSX.Element {
  return (
    <Scroller look="well">
      <dl class="facts bare">
        <Fact label="Tenant">{tenant === undefined ? <span class="muted">None</span> : visible(tenant)}</Fact>
        <Given label="Summary" value={summary} />
        <Given label={kind === "conflict" ? "Claims" : "Arguments"} value={args} />
      </dl>
    </Scroller>
  );
}

export function DecisionFacts({ of, decision, at }: { of: Approval; decision: Decision; at?: number }): JSX.Element {
  const { by, lapsed, reason, args, answer, result } = decision;
  return (
    <dl class="facts decision">
      <Fact label="Decision">
        <Badge tone={toneFor(decision)}>{verdictOf(of, decision)}</Badge>
      </Fact>
      {!lapsed && <Fact label="By">{by ? visible(by) : <span class="muted">No name was given</span>}</Fact>}
      {at !== undefined && <Fact label="When">{dateTime(at)}</Fact>}
      <Given label="Edited arguments" value={args} />
      <Given label="Answer" value={answer} />
      <Given label="Result" value={result} />
      <Given label="Reason" value={reason} />
    </dl>
  );
}
