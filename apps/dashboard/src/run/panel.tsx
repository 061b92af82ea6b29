import type { Outline } from "@purser/api/replies";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, DIMENSIONS, dateTime, duration, visible, withUnit } from "../format.js";
import { adjust, linkTo, linkWith } from "../place.js";
import { Icon } from "../ui/icon.js";
import { Fact, Status } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { RunningTool, runningIn, Source, sourcesIn } from "./activity.js";
import { runPath } from "./follow.js";
import { AgentLink, EnvelopeLink, pick, type ViewProps } from "./links.js";
import { Task, Whole } from "./payload.js";
import type { Agent, Amounts, RunRecord } from "./record.js";
import { outcomeOf, subjectOf } from "./waits.js";

const [LISTED, MORE] = [12, 100];

function spendOf(amounts: Amounts): string {
  const parts = DIMENSIONS.filter((one) => amounts[one] !== 0).map((one) => withUnit(one, amounts[one]));
  return parts.join(" · ") || "nothing";
}

function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** The first few of a list, and the rest on asking; nothing if it is empty. */
function Few<Item>({
  title,
  of,
  children,
}: {
  title: string;
  of: Item[];
  children(item: Item): ComponentChildren;
}): JSX.Element | null {
  const [listed, setListed] = useState(LISTED);
  if (of.length === 0) return null;
  return (
    <Section title={title}>
      <ul class="few">
        {of.slice(0, listed).map((item, index) => (
          <li key={index}>{children(item)}</li>
        ))}
      </ul>
      {of.length > listed && (
        <button type="button" class="link" onClick={() => setListed(listed + MORE)}>
          {count(of.length - listed)} more
        </button>
      )}
    </Section>
  );
}

function AboutAgent({ record, agent }: { record: RunRecord; agent: Agent }): JSX.Element {
  const { id, role, status, note, parent, order, end, spent, calls, waits } = agent;
  const reasoning = agent.doings?.reasoning;
  const until = end?.at ?? record.until;
  return (
    <>
      <dl class="facts">
        <Fact label="Status">
          <Status of={status} /> {note && visible(note)}
        </Fact>
        <Fact label="Role">{role}</Fact>
        <Fact label="Answers to">
          <AgentLink id={parent?.id ?? "@client"} />
        </Fact>
        <Fact label={end ? "Took" : "Running for"}>{duration(until - (order?.at ?? until))}</Fact>
        <Fact label="Spent itself">{spendOf(spent)}</Fact>
        <Fact label="Calls">
          <a href={linkTo(runPath(record.latest.run.runId, "/transcript"), { of: id })}>Its transcript</a>
        </Fact>
        <Fact label="Envelopes">
          <a href={linkTo(runPath(record.latest.run.runId, "/envelopes"), { party: id })}>To and from it</a>
        </Fact>
      </dl>
      <Few title="Its running tools" of={runningIn([agent])}>
        {(call) => <RunningTool of={call} />}
      </Few>
      <Few title="Waited for" of={waits.toSorted((one, other) => one.from - other.from)}>
        {(wait) => (
          <>
            <span class="grow value">
              {wait.on && wait.lease === undefined ? <AgentLink id={wait.on} /> : subjectOf(wait)}
            </span>
            <span class="muted num">{outcomeOf(wait, until, !end && record.isLive)}</span>
          </>
        )}
      </Few>
      {order && (
        <Section title="Task">
          <EnvelopeLink to={order} />
          <Whole record={record} seq={order.seq}>
            {({ payload }) => <Task input={payload.input ?? payload.deliverable} files={payload.files} />}
          </Whole>
        </Section>
      )}
      {end && (
        <Section title="Ending">
          <EnvelopeLink to={end} />
          <Whole record={record} seq={end.seq}>
            {({ payload: { output, error, partial } }) =>
              !end.task && <Value of={error ? { ...error, ...(partial !== undefined && { partial }) } : output} />
            }
          </Whole>
        </Section>
      )}
      {reasoning && (
        <Section title="Latest reasoning">
          <span class="muted value">{visible(`${reasoning.isCut ? "…" : ""}${reasoning.text.toWellFormed()}`)}</span>
        </Section>
      )}
      <Few title="Its sources" of={sourcesIn([agent])}>
        {(source) => <Source of={source} />}
      </Few>
      <Few title="Calls, newest first" of={calls.toReversed()}>
        {({ name, kind, amounts, estimated }) => (
          <>
            <span class="grow cut">{visible(name ?? kind)}</span>
            <span class="muted">
              {spendOf(amounts)} {estimated && "(estimated)"}
            </span>
          </>
        )}
      </Few>
    </>
  );
}

function AboutEnvelope({ record, outline }: { record: RunRecord; outline: Outline }): JSX.Element {
  const { msg_id, seq, sender, recipient, at, tokens, causation_id } = outline;
  const causes: Outline[] = [];
  for (let cause = record.message(causation_id); cause; cause = record.message(cause.causation_id)) causes.push(cause);
  return (
    <>
      <dl class="facts">
        <Fact label="From">
          <AgentLink id={sender} />
        </Fact>
        <Fact label="To">
          <AgentLink id={recipient} />
        </Fact>
        <Fact label="At">{dateTime(at)}</Fact>
        <Fact label="Tokens">{count(tokens)}</Fact>
        <Fact label="Id">
          <code>{visible(msg_id)}</code>
        </Fact>
      </dl>
      <Few title="Causes, nearest first" of={causes}>
        {(cause) => <EnvelopeLink to={cause} />}
      </Few>
      <Few title="Led to" of={record.envelopes.filter((one) => one.causation_id === msg_id)}>
        {(effect) => <EnvelopeLink to={effect} />}
      </Few>
      <Whole record={record} seq={seq}>
        {({ payload, refs }) => (
          <>
            <Section title="Payload">
              <Value of={payload} />
            </Section>
            <Few title="Refs" of={refs}>
              {(ref) => <Value of={ref} />}
            </Few>
          </>
        )}
      </Whole>
    </>
  );
}

function closeOnEscape({ key }: KeyboardEvent): void {
  if (key === "Escape" && !document.querySelector("dialog[open]")) adjust(pick({}));
}

/** It is far down the page's order, so it takes the focus from a link that opens it, and gives it back on closing. */
function Aside({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  const box = useRef<HTMLElement>(null);
  const opener = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    const [aside, active] = [box.current as HTMLElement, document.activeElement as HTMLElement];
    aside.scrollTop = 0;
    if (aside.contains(active) || active === document.body) return;
    opener.current = active;
    // In a list, the arrow keys go on choosing what it shows.
    if (active.matches("a")) aside.focus({ preventScroll: true });
  }, [title]);
  useLayoutEffect(() => {
    const aside = box.current as HTMLElement;
    return () => {
      if (aside.contains(document.activeElement)) opener.current?.focus({ preventScroll: true });
    };
  }, []);
  return (
    <aside ref={box} class="card panel" aria-label={visible(title)} tabIndex={-1}>
      <header>
        <h2 class="cut">{visible(title)}</h2>
        <a class="button quiet" href={linkWith(pick({}))} aria-label="Close">
          <Icon name="close" />
        </a>
      </header>
      {children}
    </aside>
  );
}

/** The agent or the envelope that the link names, beside any view. */
export function Panel({ record, query }: ViewProps): JSX.Element | null {
  const [agent, outline] = [record.find(query.agent), record.envelopes[Number(query.seq) - 1]];
  useEffect(() => {
    addEventListener("keydown", closeOnEscape);
    return () => removeEventListener("keydown", closeOnEscape);
  }, []);
  if (!agent && !outline) return null;
  const title = agent?.id ?? `#${outline?.seq} ${outline?.kind}`;
  return (
    <Aside title={title}>
      {agent ? (
        <AboutAgent key={title} record={record} agent={agent} />
      ) : (
        outline && <AboutEnvelope key={title} record={record} outline={outline} />
      )}
    </Aside>
  );
}
