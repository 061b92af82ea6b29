import type { Decided, Page } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller, withQuery } from "../api.js";
import { asText, clip, dateTime, visible } from "../format.js";
import { linkTo, type Place } from "../place.js";
import { useApi } from "../poll.js";
import { Search } from "../ui/filters.js";
import { Loaded, Pager } from "../ui/loaded.js";
import { Badge, Empty, Heading, Table } from "../ui/parts.js";
import { titleOf, toneFor, verdictOf } from "./words.js";

function Row({ of, hasTenants }: { of: Decided; hasTenants: boolean }): JSX.Element {
  const { id, runId, tenant, summary, decision, decidedAt } = of;
  const facts = typeof summary === "string" ? [summary] : Object.entries(summary).map((fact) => fact.join(": "));
  const why = [decision?.answer, decision?.reason].filter(Boolean).join(" · ");
  return (
    <tr class="whole tall">
      <td class="prose wrap">
        <a href={linkTo("/approvals", { runId, id })}>
          <strong>{titleOf(of)}</strong>
        </a>
        <div class="muted">{asText(clip(facts.join(", "), 160))}</div>
      </td>
      {hasTenants && (
        <td class="cut brief" title={tenant && visible(tenant)}>
          {tenant && visible(tenant)}
        </td>
      )}
      <td>
        {decision ? <Badge tone={toneFor(decision)}>{verdictOf(of, decision)}</Badge> : <Badge>unreadable</Badge>}
      </td>
      <td class="wrap">
        {decision?.by && visible(clip(decision.by, 40))}
        <div class="muted hint">{dateTime(decidedAt)}</div>
      </td>
      <td class="wrap">{visible(clip(why, 160))}</td>
    </tr>
  );
}

/** It is read once, so that its rows hold still. */
export function Decisions({ query: { tenant, after } }: Pick<Place, "query">): JSX.Element {
  const isBound = Boolean(useContext(Caller).tenant);
  const decided = useApi<Page<Decided>>(withQuery("/decisions", { tenant, after, limit: 25 }));
  return (
    <>
      <Heading title="Decisions" note="Newest first" />
      {!isBound && (
        <div class="toolbar">
          <Search name="tenant" label="Tenant" exact />
        </div>
      )}
      <Loaded from={decided}>
        {(page) => {
          const hasTenants = !isBound && page.items.some((one) => one.tenant);
          return (
            <>
              <div class="card decisions">
                {page.items.length > 0 ? (
                  <Table wraps columns={["Question", hasTenants && "Tenant", "Decision", "By, and when", "Why"]}>
                    {page.items.map((one) => (
                      <Row key={one.id} of={one} hasTenants={hasTenants} />
                    ))}
                  </Table>
                ) : (
                  <Empty
                    icon="decision"
                    title={tenant ? "This tenant has no decisions" : "Nothing has been decided yet"}
                  >
                    Each question that is answered or lapses is listed here, for as long as its run is kept.
                  </Empty>
                )}
              </div>
              <Pager page={page} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
