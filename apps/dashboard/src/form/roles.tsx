import type { Forms } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller } from "../api.js";
import { type Fetched, useApi } from "../poll.js";
import { Empty } from "../ui/parts.js";
import { Field } from "./field.js";

export type Role = Forms["roles"][number];

/** So that a role which is edited under `purser up --watch` gets its new form. */
const POLL_MS = 5_000;

/** A tenant's token may not read the fleet's roles or limits. The API checks what it sends all the same. */
const UNKNOWN: Forms = { roles: [], runBudget: {}, artifactBytes: 256 * 2 ** 20 };

/** A role with no schema mostly takes text. The editor can still give it any JSON. */
export const TEXT = { type: "string" };

export function useForms(): Fetched<Forms> {
  const { tenant } = useContext(Caller);
  const forms = useApi<Forms>(tenant ? undefined : "/internal/forms", POLL_MS);
  return tenant ? { data: UNKNOWN } : forms;
}

interface RoleChoiceProps {
  roles: Role[];
  value: string;
  onChange(role: string): void;
}

/** With no roles to choose from, the name is typed. */
export function RoleChoice({ roles, value, onChange }: RoleChoiceProps): JSX.Element {
  const names = new Set([...roles.map(({ role }) => role), value].filter(Boolean));
  return (
    <Field label="Role" hint={roles.find(({ role }) => role === value)?.description}>
      {(ties) =>
        roles.length > 0 ? (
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
