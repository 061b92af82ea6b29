import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { visible } from "../format.js";
import type { Fault, Path } from "./draft.js";

/** The faults at or below `path`, each with the rest of its own. */
export function faultsAt(faults: Fault[], ...path: Path): Fault[] {
  return faults
    .filter((fault) => path.every((step, index) => String(fault.path[index]) === String(step)))
    .map((fault) => ({ ...fault, path: fault.path.slice(path.length) }));
}

/** The pattern of an address or a date tells a person nothing. The refusal under the form still quotes it. */
const LONG_PATTERN = /^Invalid string: must match pattern .{40}/;

const plainly = (detail: string): string =>
  LONG_PATTERN.test(detail) ? "This is not written in the form that the field takes." : detail;

export function Faults({ id, of }: { id?: string; of: Fault[] }): JSX.Element | null {
  const lines = of.map(({ path, detail }) => (path.length > 0 ? `${path.join(".")}: ` : "") + plainly(detail));
  return lines.length === 0 ? null : (
    <p id={id} class="ink bad fault">
      {visible(lines.join("\n"))}
    </p>
  );
}

/** What ties a control to its label, hint and faults. */
export interface Ties {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface FieldProps {
  label: string;
  isOptional?: boolean;
  hint?: string;
  faults?: Fault[];
  children(ties: Ties): ComponentChildren;
}

export function Field({ label, isOptional, hint, faults = [], children }: FieldProps): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{visible(label)}</label> {isOptional && <span class="muted hint">optional</span>}
      </div>
      {children({ id, "aria-describedby": `${id}-notes`, "aria-invalid": faults.length > 0 })}
      <div id={`${id}-notes`}>
        <Faults of={faults} />
        {hint && <p class="muted hint">{visible(hint)}</p>}
      </div>
    </div>
  );
}
