import type { Budget, Dimension } from "@purser/core";
import type { JSX } from "preact";
import { DIMENSIONS, UNITS } from "../format.js";
import type { Fault } from "./draft.js";
import { Field, faultsAt } from "./field.js";

const MINUTE_MS = 60_000;

/** What the fields of an `Allowance` say, as the API takes it. */
export function allowanceIn(fields: FormData): { budget?: Budget; timeoutMs?: number } {
  const given = DIMENSIONS.flatMap((name) => (fields.get(name) ? [[name, Number(fields.get(name))]] : []));
  return {
    budget: given.length > 0 ? Object.fromEntries(given) : undefined,
    timeoutMs: fields.get("minutes") ? Math.ceil(Number(fields.get("minutes")) * MINUTE_MS) : undefined,
  };
}

interface AllowanceProps {
  dimensions?: Dimension[];
  /** By their paths in the request. */
  faults?: Fault[];
}

/** A budget and a time, each of which may be left empty. */
export function Allowance({ dimensions = DIMENSIONS, faults = [] }: AllowanceProps): JSX.Element {
  return (
    <div class="side-by-side">
      {dimensions.map((name) => (
        <Field key={name} label={name === "usd" ? "Dollars" : UNITS[name]} faults={faultsAt(faults, "budget", name)}>
          {(ties) => <input {...ties} name={name} type="number" min={0} step={name === "usd" ? "any" : 1} />}
        </Field>
      ))}
      <Field label="Minutes" faults={faultsAt(faults, "timeoutMs")}>
        {(ties) => <input {...ties} name="minutes" type="number" min={0} step="any" />}
      </Field>
    </div>
  );
}
