import type { JSX } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { Caller } from "../api.js";
import { ENDINGS } from "../endings.js";
import { adjust, linkTo, type Place } from "../place.js";
import { Choice, Search } from "../ui/filters.js";

const STATES = ["live", "queued", "running", "paused", "parked", "ended"];

/** The URL has each under the API's name. */
const FILTERS = ["state", "stopReason", "role", "tenant", "thread", "id", "since", "until", "minUsd", "maxUsd"];

export const filtersIn = (query: Place["query"]): Place["query"] =>
  Object.fromEntries(FILTERS.filter((name) => query[name]).map((name) => [name, query[name]]));

/** How a value in the URL is shown in a field, and read back from it. */
interface Kind {
  attributes: Record<string, string | number>;
  show(value: string): string;
  read(text: string): string;
}

const TIME: Kind = {
  attributes: { type: "datetime-local", min: "2000-01-01T00:00", max: "9999-12-31T23:59" },
  show(value) {
    const at = new Date(Number(value));
    return new Date(Number(at) - at.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? "";
  },
  read: (text) => String(Date.parse(text)),
};

const DOLLARS: Kind = {
  attributes: { type: "number", min: 0, step: "any", placeholder: "$" },
  show: (value) => value,
  // A number field also takes 1e-3.
  read: (text) => Number(text).toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 9 }),
};

function Bound({ name, label, kind, value }: { name: string; label: string; kind: Kind; value?: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  // Set only when the URL changes, so that a poll does not wipe what is half typed.
  useLayoutEffect(() => {
    const input = field.current as HTMLInputElement;
    const shown = value ? kind.show(value) : "";
    if (input.value !== shown && (value || !input.validity.badInput)) input.value = shown;
  }, [value, kind]);
  function apply({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    // A year is out of range while it is being typed.
    if (input.validity.rangeUnderflow && kind === TIME) return;
    adjust({ [name]: input.value && kind.read(input.value), after: undefined });
  }
  return (
    <label class="bound">
      {label}
      <input ref={field} {...kind.attributes} onChange={apply} />
    </label>
  );
}

/** `roles` is absent for a tenant, who may not list them. */
export function RunFilters({ query, roles }: Pick<Place, "query"> & { roles?: string[] }): JSX.Element {
  const { tenant } = useContext(Caller);
  return (
    <search class="run-filters" aria-label="Filters">
      <div class="toolbar">
        <Choice name="state" label="State" options={STATES} />
        <Choice name="stopReason" label="Ending" options={Object.keys(ENDINGS)} />
        {roles ? <Choice name="role" label="Role" options={roles} /> : <Search name="role" label="Role" exact />}
        {!tenant && <Search name="tenant" label="Tenant" exact />}
        <Search name="thread" label="Thread" exact />
        <Search name="id" label="Id, or its start" exact />
      </div>
      <div class="toolbar">
        <Bound name="since" label="Started from" kind={TIME} value={query.since} />
        <Bound name="until" label="Started before" kind={TIME} value={query.until} />
        <Bound name="minUsd" label="Cost at least" kind={DOLLARS} value={query.minUsd} />
        <Bound name="maxUsd" label="Cost at most" kind={DOLLARS} value={query.maxUsd} />
        {Object.keys(filtersIn(query)).length > 0 && (
          <a class="button" href={linkTo("/runs")}>
            Clear
          </a>
        )}
      </div>
    </search>
  );
}
