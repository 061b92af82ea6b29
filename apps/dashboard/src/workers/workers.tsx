import type { Overview, Page } from "@purser/api/replies";
import type { ProcessStatus } from "@purser/store/fleet/processes";
import type { JSX } from "preact";
import { withQuery } from "../api.js";
import { count, percent, plural, visible } from "../format.js";
import type { Place } from "../place.js";
import { type Fetched, useApi } from "../poll.js";
import { Loaded, Pager } from "../ui/loaded.js";
import { Badge, Empty, Heading, Meter, Notice, Table, type Tone } from "../ui/parts.js";
import { When } from "../ui/when.js";

const TONES: Record<ProcessStatus["state"], Tone> = {
  ready: "good",
  unready: "warn",
  draining: "plain",
  silent: "bad",
};
const KINDS: Record<string, string> = { worker: "Worker", supervisor: "Supervisor", watchdog: "Watchdog", api: "API" };

const WITHOUT = {
  supervisor: "Schedules do not fire, webhooks are not sent and old runs are not deleted.",
  watchdog: "Deadlocks and loops are not found.",
};

function Turns({ roles = [], state }: ProcessStatus): JSX.Element {
  return (
    <ul class="turns-held">
      {roles.map(({ role, running, concurrency }) => (
        <li key={role}>
          <span>{role}</span>
          <Meter share={state === "silent" ? 0 : running / concurrency} isLimit />
          <span class="num muted">
            {count(running)} of {count(concurrency)}
          </span>
        </li>
      ))}
    </ul>
  );
}

function ProcessRow(status: ProcessStatus): JSX.Element {
  const { kind, state, problems, host, pid, version, purserVersion, startedAt, seenAt, cpu, memoryBytes } = status;
  return (
    <tr class="tall">
      <td>
        <strong>{KINDS[kind] ?? kind}</strong>
        <div class="muted">
          {visible(host)} · {pid}
        </div>
      </td>
      <td>
        <span class={`badge status ${TONES[state]}`}>{state}</span>
        {problems.map((problem) => (
          <div key={problem} class="muted">
            {problem}
          </div>
        ))}
      </td>
      <td>
        <Turns {...status} />
      </td>
      <td>
        {version && <div>{visible(version)}</div>}
        <div class="muted">Purser {purserVersion}</div>
      </td>
      <td class="muted">
        <When at={startedAt} />
      </td>
      <td class="muted">
        <When at={seenAt} />
      </td>
      <td class="num">{percent(cpu)}</td>
      <td class="num">{count(memoryBytes / 1e6)} MB</td>
    </tr>
  );
}

function Unserved({ roles, live }: Overview): JSX.Element {
  return (
    <>
      {roles
        .filter(({ due, workers }) => due > 0 && workers === 0)
        .map(({ role, due }) => (
          <Notice key={role} tone="bad" title={`No worker serves ${role}, which has ${plural(due, "turn")} due.`}>
            Start one with <code>purser worker --role {role}</code> and the fleet's file.
          </Notice>
        ))}
      {roles.length === 0 && live > 0 && (
        <Notice tone="bad" title={`No worker has registered the fleet, which has ${plural(live, "run")} queued.`}>
          Start one with <code>purser worker</code> and the fleet's file.
        </Notice>
      )}
    </>
  );
}

/** `all` must be the whole list. */
function Missing({ all }: { all: ProcessStatus[] }): JSX.Element {
  const isUp = (kind: string): boolean => all.some((one) => one.kind === kind && one.state !== "silent");
  return (
    <>
      {Object.entries(WITHOUT)
        .filter(([kind]) => !isUp(kind))
        .map(([kind, harm]) => (
          <Notice key={kind} tone="warn" title={`No ${kind} is running.`}>
            {harm} Start one with <code>purser {kind}</code>.
          </Notice>
        ))}
    </>
  );
}

export function Workers({ query, overview }: Pick<Place, "query"> & { overview: Fetched<Overview> }): JSX.Element {
  const processes = useApi<Page<ProcessStatus>>(withQuery("/processes", { after: query.after, limit: 100 }), 2_000);
  const live = processes.data?.items.filter(({ kind, state }) => kind === "worker" && state !== "silent") ?? [];
  const versions = new Set(live.map(({ version }) => version)).size;
  return (
    <>
      <Heading title="Workers" note="And the fleet's other processes">
        {versions > 1 && <Badge tone="warn">Workers run {versions} versions</Badge>}
      </Heading>
      {overview.data && <Unserved {...overview.data} />}
      <Loaded from={processes}>
        {(page) => (
          <>
            {!query.after && !page.more && <Missing all={page.items} />}
            <div class="card">
              {page.items.length === 0 ? (
                <Empty icon="server" title="No process has reported">
                  Start a worker, a supervisor and a watchdog together with <code>purser up</code>.
                </Empty>
              ) : (
                <Table
                  wraps
                  columns={["Process", "State", "Turns", "Version", "Started", "Last heard", ">CPU", ">Memory"]}
                >
                  {page.items.map((status) => (
                    <ProcessRow key={status.id} {...status} />
                  ))}
                </Table>
              )}
            </div>
            <Pager page={page} />
          </>
        )}
      </Loaded>
    </>
  );
}
