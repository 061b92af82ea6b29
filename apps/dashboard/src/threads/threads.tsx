import type { Page } from "@purser/api/replies";
import type { ThreadSummary } from "@purser/core";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller, withQuery } from "../api.js";
import { visible } from "../format.js";
import { linkTo, type Place } from "../place.js";
import { useApi } from "../poll.js";
import { Search } from "../ui/filters.js";
import { Loaded, Pager } from "../ui/loaded.js";
import { Empty, Heading, Status, Table } from "../ui/parts.js";
import { When } from "../ui/when.js";
import { Thread } from "./thread.js";

function ThreadRow({ thread, hasTenants }: { thread: ThreadSummary; hasTenants: boolean }): JSX.Element {
  const { name, tenant, role, activeAt, liveRun, expiresAt } = thread;
  return (
    <tr class="whole">
      <td class="wrap">
        <a href={linkTo("/threads", { thread: name, tenant })}>
          <strong>{visible(name)}</strong>
        </a>
      </td>
      {hasTenants && (
        <td class="cut brief" title={tenant && visible(tenant)}>
          {tenant && visible(tenant)}
        </td>
      )}
      <td>{role}</td>
      <td class="muted">
        <When at={activeAt} /> {liveRun && <Status of="live" />}
      </td>
      <td class="muted">{expiresAt && <When at={expiresAt} isAhead />}</td>
    </tr>
  );
}

function ThreadList({ query: { tenant, after } }: Pick<Place, "query">): JSX.Element {
  const threads = useApi<Page<ThreadSummary>>(withQuery("/threads", { tenant, after, limit: 50 }), 2_000);
  const isBound = Boolean(useContext(Caller).tenant);
  const hasTenants = !isBound && Boolean(threads.data?.items.some((thread) => thread.tenant));
  function open({ currentTarget: { value } }: { currentTarget: HTMLInputElement }): void {
    if (value.trim()) location.assign(linkTo("/threads", { thread: value.trim(), tenant }));
  }
  return (
    <>
      <Heading title="Threads" note="Last active first" />
      <div class="toolbar">
        {!isBound && <Search name="tenant" label="Tenant" exact />}
        <input type="search" aria-label="Open a thread by its name" placeholder="Open by name" onChange={open} />
      </div>
      <Loaded from={threads}>
        {(page) => (
          <>
            <div class="card">
              {page.items.length === 0 ? (
                <Empty icon="thread" title={tenant ? "This tenant has no threads" : "No threads yet"}>
                  A thread is a conversation that spans runs. Start a run with <code>thread</code> to begin one.
                </Empty>
              ) : (
                <Table wraps columns={["Thread", hasTenants && "Tenant", "Role", "Last active", "Expires"]}>
                  {page.items.map((thread) => (
                    <ThreadRow
                      key={JSON.stringify([thread.tenant, thread.name])}
                      thread={thread}
                      hasTenants={hasTenants}
                    />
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

export function Threads({ query }: Pick<Place, "query">): JSX.Element {
  const { thread, tenant, after } = query;
  return thread ? <Thread thread={thread} tenant={tenant} after={after} /> : <ThreadList query={query} />;
}
