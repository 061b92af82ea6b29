import type { Page } from "@purser/api/replies";
import type { RunSummary } from "@purser/core";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller, withQuery } from "./api.js";
import { ENDINGS } from "./endings.js";
import { ago, amount, count, dateTime, duration, percent, visible } from "./format.js";
import { linkTo, type Place } from "./place.js";
import { useApi } from "./poll.js";
import { Choice, Search } from "./ui/filters.js";
import { Loaded, Pager } from "./ui/loaded.js";
import { Badge, Empty, Heading, Meter, Status, Table } from "./ui/parts.js";

const STATES: RunSummary["state"][] = ["queued", "running", "paused", "parked", "ended"];

function RunRow({ run, hasTenants }: { run: RunSummary; hasTenants: boolean }): JSX.Element {
  const { runId, role, state, stopReason, tenant, startedAt, endedAt, budget } = run;
  const used = Math.max(...Object.values(budget).map(({ spent, limit }) => (limit ? spent / limit : 0)));
  return (
    <tr class="whole">
      <td>
        <Status of={stopReason ?? state} /> {run.openApprovals > 0 && <Badge tone="warn">awaits approval</Badge>}
      </td>
      <td>
        <a href={linkTo(`/runs/${runId}`)}>
          <strong>{role}</strong> <code class="muted">{runId}</code>
        </a>
      </td>
      {hasTenants && <td>{tenant && visible(tenant)}</td>}
      <td class="muted">
        <time title={dateTime(startedAt)}>{ago(startedAt)}</time>
      </td>
      <td class="num">{duration((endedAt ?? Date.now()) - startedAt)}</td>
      <td class="num">{count(budget.tokens.spent)}</td>
      <td class="num">{amount("usd", budget.usd.spent)}</td>
      <td class="bar">
        <span class="gauge">
          <Meter share={used} isLimit />
          <span class="num muted">{percent(used)}</span>
        </span>
      </td>
    </tr>
  );
}

function RunTable({ items }: Page<RunSummary>): JSX.Element {
  const hasTenants = !useContext(Caller).tenant && items.some(({ tenant }) => tenant);
  return (
    <Table columns={["Status", "Run", hasTenants && "Tenant", "Started", ">Took", ">Tokens", ">Cost", "Budget used"]}>
      {items.map((run) => (
        <RunRow key={run.runId} run={run} hasTenants={hasTenants} />
      ))}
    </Table>
  );
}

function openRun({ currentTarget: { value } }: { currentTarget: HTMLInputElement }): void {
  if (value.trim()) location.assign(linkTo(`/runs/${encodeURIComponent(value.trim())}`));
}

/** `roles` is absent for a tenant, who may not list them. */
export function Runs({ query, roles }: Pick<Place, "query"> & { roles?: string[] }): JSX.Element {
  const { state, stopReason, role, tenant, after } = query;
  const filters = { state, stopReason, role, tenant };
  const runs = useApi<Page<RunSummary>>(withQuery("/runs", { ...filters, after, limit: 50 }), 2_000);
  const isFiltered = Object.values(filters).some(Boolean);
  const isBound = Boolean(useContext(Caller).tenant);
  const none = (more: boolean): JSX.Element =>
    isFiltered ? (
      <Empty icon="search" title={more ? "None of these 2,000 runs matches" : "No run matches these filters"}>
        {more && "The next page looks further back."}
      </Empty>
    ) : (
      <Empty icon="runs" title="No runs yet">
        Start one with <code>purser start</code>, the client or <code>POST /v1/runs</code>.
      </Empty>
    );
  return (
    <>
      <Heading title="Runs" note="Newest first" />
      <div class="toolbar">
        <Choice name="state" label="State" options={STATES} />
        <Choice name="stopReason" label="Ending" options={Object.keys(ENDINGS)} />
        {roles ? <Choice name="role" label="Role" options={roles} /> : <Search name="role" label="Role" exact />}
        {!isBound && <Search name="tenant" label="Tenant" exact />}
        {isFiltered && <a href={linkTo("/runs")}>Clear</a>}
        <span class="grow" />
        <input type="search" aria-label="Open a run by its id" placeholder="Open a run by its id" onChange={openRun} />
      </div>
      <Loaded from={runs}>
        {(page) => (
          <>
            <div class="card">{page.items.length > 0 ? <RunTable {...page} /> : none(page.more)}</div>
            <Pager page={page} />
          </>
        )}
      </Loaded>
    </>
  );
}
