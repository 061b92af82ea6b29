import type { Forms } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext, useRef } from "preact/hooks";
import { Caller, withQuery } from "../api.js";
import { type Fetched, useApi } from "../poll.js";
import { Empty } from "../ui/parts.js";
import { Field } from "./field.js";

export type Role = Forms["roles"][number];

/** So that a role which is edited under `purser up --watch` gets its new form. */
const POLL_MS = 5_000;

/** A role with no schema mostly takes text. The editor can still give it any JSON. */
export const TEXT = { type: "string" };

/** A tenant's token may not list the roles, and gets only the one that it has `named`. */
export function useForms(named?: string): Fetched<Forms> {
  const { tenant } = useContext(Caller);
  const { data, error } = useApi<Forms>(withQuery("/internal/forms", { role: tenant && named }), POLL_MS);
  // Each letter of a name is another read. The field that it is typed in must stay meanwhile.
  const last = useRef(data);
  last.current = data ?? last.current;
  return { data: last.current, error };
}

interface RoleChoiceProps {
  roles: Role[];
  value: string;
  onChange(role: string): void;
}

/** With a tenant's token, the name is typed. */
export function RoleChoice({ roles, value, onChange }: RoleChoiceProps): JSX.Element {
  const { tenant } = useContext(Caller);
  const names = new Set([...roles.map(({ role }) => role), value].filter(Boolean));
  return (
    <Field label="Role" hint={roles.find(({ role }) => role === value)?.description}>
      {(ties) =>
        !tenant ? (
          <select {...ties} required value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
            {!value && <option value="">Choose a role</option>}
            {[...names].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        ) : (
          <input
            {...ties}
            required
            placeholder="Type its name"
            autocapitalize="off"
            value={value}
            onInput={({ currentTarget }) => onChange(currentTarget.value.trim())}
          />
        )
      }
    </Field>
  );
}

export function NoRoles(): JSX.Element {
  return (
    <div class="card">
      <Empty icon="server" title="The fleet has no roles yet">
        They appear once a worker has started, as with <code>purser up fleet.ts</code>.
      </Empty>
    </div>
  );
}
