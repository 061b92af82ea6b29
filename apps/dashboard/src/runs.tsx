import type { Page } from "@purser/api/replies";
import type { RunSummary } from "@purser/core";
import type { JSX } from "preact";
import { useMay, withQuery } from "./api.js";
import { filtersIn, RunFilters } from "./find/filters.js";
import { RunList } from "./find/list.js";
import { linkTo, type Place } from "./place.js";
import { useApi } from "./poll.js";
import { Loaded } from "./ui/loaded.js";
import { Empty, Heading } from "./ui/parts.js";

/** `roles` is absent for a tenant, who may not list them. */
export function Runs({ query, roles }: Pick<Place, "query"> & { roles?: string[] }): JSX.Element {
  const filters = filtersIn(query);
  const path = withQuery("/runs", { ...filters, after: query.after, limit: 50 });
  const runs = useApi<Page<RunSummary>>(path, 2_000);
  const mayRun = useMay("run");
  const empty =
    Object.keys(filters).length > 0 ? (
      <Empty icon="search" title="No run matches these filters">
        A run has to match all of them, and is deleted once its retention is over.
      </Empty>
    ) : (
      <Empty icon="runs" title="No runs yet">
        Start one{" "}
        {mayRun && (
          <>
            <a href={linkTo("/start")}>from a form</a>, or{" "}
          </>
        )}
        with <code>purser start</code>, the client or the API.
      </Empty>
    );
  return (
    <>
      <Heading title="Runs" note="Newest first" />
      <RunFilters query={query} roles={roles} />
      <Loaded from={runs}>{(page) => <RunList key={path} page={page} empty={empty} />}</Loaded>
    </>
  );
}
