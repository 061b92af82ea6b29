import type { Page } from "@purser/api/replies";
import type { Approval } from "@purser/core";
import type { JSX } from "preact";
import { withQuery } from "../api.js";
import { ENDINGS } from "../endings.js";
import { clip, count, DIMENSIONS, dateTime, duration, plural, visible } from "../format.js";
import { linkTo, type Place } from "../place.js";
import { type Fetched, useApi } from "../poll.js";
import { RunActions } from "../steer/actions.js";
import { FilesOf } from "../ui/file-link.js";
import { Loaded } from "../ui/loaded.js";
import { Badge, Empty, Heading, Notice, Spend, Stat, Status, toneOf } from "../ui/parts.js";
import { Analysis } from "./analysis.js";
import { Board } from "./board.js";
import { Budget } from "./budget.js";
import { Calls } from "./calls/list.js";
import { Transcript } from "./calls/transcript.js";
import { Envelopes } from "./envelopes.js";
import { runPath, useRun } from "./follow.js";
import { AgentLink, type ViewProps } from "./links.js";
import { Overview } from "./overview.js";
import { Panel } from "./panel.js";
import type { RunRecord } from "./record.js";
import { Standstill } from "./standstill.js";
import { Timeline } from "./timeline.js";
import { Verdicts } from "./verdicts.js";

const TABS: [path: string, label: string, View: (props: ViewProps) => JSX.Element][] = [
  ["", "Graph", Overview],
  ["transcript", "Transcript", Transcript],
  ["calls", "Calls", Calls],
  ["timeline", "Timeline", Timeline],
  ["budget", "Budget", Budget],
  ["envelopes", "Envelopes", Envelopes],
  ["board", "Board", Board],
  ["verdicts", "Verdicts", Verdicts],
  ["analysis", "Analysis", Analysis],
];

function Ending({ record }: { record: RunRecord }): JSX.Element | null {
  const { result } = record.latest;
  if (!result || result.stopReason === "done") return null;
  const { stopReason, error, stoppedAgent } = result;
  return (
    <Notice tone={toneOf(stopReason)} title={ENDINGS[stopReason as keyof typeof ENDINGS] ?? stopReason}>
      {error && visible(clip(error.message, 400))}{" "}
      {stoppedAgent && (
        <span>
          Stopped at <AgentLink id={stoppedAgent} />.
        </span>
      )}
    </Notice>
  );
}

function Questions({ runId }: { runId: string }): JSX.Element | null {
  const page = useApi<Page<Approval>>(withQuery("/approvals", { runId, limit: 1 }), 2_000).data;
  if (!page?.items[0]) return null;
  const { agent, kind, tool } = page.items[0];
  const why = kind === "unknown_outcome" ? `was interrupted while calling ${tool}, and ` : "";
  return (
    <Notice
      tone="warn"
      title={page.more ? "Agents are waiting for a person." : `${agent} ${why}is waiting for a person.`}
    >
      <a href={linkTo("/approvals", { runId })}>Review and decide</a>
    </Notice>
  );
}

function Summary({ record }: { record: RunRecord }): JSX.Element {
  const { runId, role, state, stopReason, tenant, thread, version, replayOf, startedAt } = record.latest.run;
  const { continues, successor, startsAt = startedAt } = record.latest.run;
  const reused = record.latest.result?.reused;
  const live = record.isLive ? record.agents.filter(({ end }) => !end).length : 0;
  const note = (
    <>
      <Status of={stopReason ?? state} />
      <code>{runId}</code>
      {tenant && <Badge>{visible(tenant)}</Badge>}
      {thread && (
        <a class="cut" href={linkTo("/threads", { thread, tenant })}>
          thread {visible(thread)}
        </a>
      )}
      <span>{dateTime(startedAt)}</span>
      {version && version !== "unversioned" && <Badge>version {version}</Badge>}
      {replayOf && <a href={linkTo(runPath(replayOf))}>a replay of {replayOf}</a>}
      {reused && (
        <a href={linkTo(runPath(reused.runId))}>
          answer reused from {reused.runId}
          {reused.similarity < 1 && `, similarity ${reused.similarity.toFixed(3)}`}
        </a>
      )}
      {continues && <a href={linkTo(runPath(continues))}>continues {continues}</a>}
      {successor && <a href={linkTo(runPath(successor))}>continued by {successor}</a>}
    </>
  );
  return (
    <>
      <Heading title={role} note={note} />
      <RunActions record={record} />
      <Ending record={record} />
      {record.isLive && <Standstill record={record} />}
      {record.isLive && <Questions runId={runId} />}
      <dl class="stats card">
        <Stat label={record.isLive ? "Running for" : "Took"}>{duration(record.until - startsAt)}</Stat>
        <Stat label="Agents" note={record.latest.more ? "so far" : live > 0 && `(${count(live)} live)`}>
          {count(record.agents.length)}
        </Stat>
        {DIMENSIONS.map((dimension) => (
          <Spend key={dimension} dimension={dimension} balance={record.budget[dimension]} />
        ))}
      </dl>
    </>
  );
}

function Unreadable({ id, run }: { id: string; run: Fetched<RunRecord> }): JSX.Element {
  return (
    <>
      <Heading title="Run" note={<code>{visible(id)}</code>} />
      <Loaded from={run}>{() => null}</Loaded>
    </>
  );
}

export function Run({ id, tab, query }: Pick<Place, "query"> & { id: string; tab: string }): JSX.Element {
  const View = TABS.find(([path]) => path === tab)?.[2];
  const run = useRun(id);
  if (!run.data && run.error) return <Unreadable id={id} run={run} />;
  return (
    <Loaded from={run}>
      {(record) => (
        <FilesOf.Provider value={record.latest.run.tenant}>
          <Summary record={record} />
          <nav class="tabs" aria-label="Views of the run">
            {TABS.map(([path, label]) => (
              <a
                key={path}
                href={linkTo(runPath(id, path && `/${path}`))}
                aria-current={path === tab ? "page" : undefined}
              >
                {label}
              </a>
            ))}
            {record.latest.more && (
              <span class="muted" role="status">
                Reading: {plural(record.envelopes.length, "envelope")} so far
              </span>
            )}
          </nav>
          {/* What the views have read may have been lost in a failover. */}
          <div class="split" key={record.latest.cursors.line}>
            <div class="stack view">
              {View ? <View record={record} query={query} /> : <Empty icon="search" title="A run has no such view" />}
            </div>
            <Panel record={record} query={query} />
          </div>
        </FilesOf.Provider>
      )}
    </Loaded>
  );
}
