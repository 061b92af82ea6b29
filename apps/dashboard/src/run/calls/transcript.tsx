import type { BookedCall, RecordedRequest } from "@purser/core";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { count, plural, visible } from "../../format.js";
import { adjust, linkWith } from "../../place.js";
import { Loaded } from "../../ui/loaded.js";
import { Empty } from "../../ui/parts.js";
import type { ViewProps } from "../links.js";
import { useCalls, useContent } from "./follow.js";
import { Round } from "./round.js";

const PAGE = 20;
/** In the list to choose from. The Calls tab finds any other. */
const AGENTS_LISTED = 500;

export function NoCalls({ isLive }: { isLive: boolean }): JSX.Element {
  return (
    <div class="card">
      <Empty icon="search" title={isLive ? "No calls yet" : "This run made no calls"}>
        Each call of a model or a tool is shown here, with what it was asked and what it cost.
      </Empty>
    </div>
  );
}

function Rounds({
  record,
  calls,
  page,
  chosen,
}: Pick<ViewProps, "record"> & { calls: BookedCall[]; page: number; chosen?: string }): JSX.Element {
  const { runId } = record.latest.run;
  const shown = calls.slice(page * PAGE, (page + 1) * PAGE);
  const content = useContent(runId, shown);
  const isThere = content.data?.has(chosen ?? "");
  useEffect(() => {
    if (isThere) document.getElementById(`call-${chosen}`)?.scrollIntoView();
  }, [chosen, isThere]);
  return (
    <Loaded from={content}>
      {(read) => {
        let last: RecordedRequest | undefined;
        return shown.map((call) => {
          const [{ id }, before] = [call.summary, last];
          last = read.get(id)?.request ?? last;
          const href = linkWith({ call: id, page: undefined });
          return <Round key={id} {...{ runId, call, before, href }} content={read.get(id)} now={record.until} />;
        });
      }}
    </Loaded>
  );
}

function OfAgent({ record, query, all }: ViewProps & { all: BookedCall[] }): JSX.Element {
  const byAgent = useMemo(() => {
    const groups = new Map<string, BookedCall[]>();
    for (const call of all) groups.get(call.summary.agent)?.push(call) ?? groups.set(call.summary.agent, [call]);
    return groups;
  }, [all]);
  const chosen = all.find(({ summary }) => summary.id === query.call);
  const agent = chosen?.summary.agent ?? query.of ?? all[0]?.summary.agent ?? "";
  const calls = byAgent.get(agent) ?? [];
  const lastPage = Math.max(0, Math.ceil(calls.length / PAGE) - 1);
  // A run that is live when it is opened is followed, and does not jump back to its start when it ends.
  const [follows] = useState(record.isLive);
  const asked = chosen ? Math.floor(calls.indexOf(chosen) / PAGE) : Number(query.page) - 1;
  const page = Number.isInteger(asked) ? Math.min(lastPage, Math.max(0, asked)) : follows ? lastPage : 0;
  const turnTo = (label: string, to: number): JSX.Element => (
    <a
      key={label}
      class="button"
      aria-disabled={to === page}
      href={linkWith({ of: agent, call: undefined, page: to + 1 })}
    >
      {label}
    </a>
  );
  const pager = (label: string): JSX.Element | false =>
    lastPage > 0 && (
      <nav class="inline" aria-label={label}>
        {turnTo("First", 0)}
        {turnTo("Earlier", Math.max(0, page - 1))}
        {turnTo("Later", Math.min(lastPage, page + 1))}
        {turnTo("Last", lastPage)}
      </nav>
    );
  return (
    <div class="stack transcript">
      <div class="toolbar">
        <select
          aria-label="Agent"
          value={agent}
          onChange={({ currentTarget }) => adjust({ of: currentTarget.value, call: undefined, page: undefined })}
        >
          {[...new Set([...[...byAgent.keys()].slice(0, AGENTS_LISTED), agent])].map((id) => (
            <option key={id} value={id}>
              {visible(id)}
            </option>
          ))}
        </select>
        <span class="muted grow">
          {lastPage > 0 && `${count(page * PAGE + 1)} to ${count(Math.min(calls.length, (page + 1) * PAGE))} of `}
          {plural(calls.length, "call")}
        </span>
        {pager("Pages of calls")}
      </div>
      {calls.length === 0 && <Empty icon="search" title="This agent has made no calls" />}
      <Rounds record={record} calls={calls} page={page} chosen={query.call} />
      {pager("Pages of calls, again")}
    </div>
  );
}

/** One agent's calls, in order and with their content. */
export function Transcript(props: ViewProps): JSX.Element {
  return (
    <Loaded from={useCalls(props.record.latest.run.runId)}>
      {(all) => (all.length === 0 ? <NoCalls isLive={props.record.isLive} /> : <OfAgent {...props} all={all} />)}
    </Loaded>
  );
}
