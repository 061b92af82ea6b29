import type { Forms } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { Caller } from "./api.js";
import { Allowance, allowanceIn } from "./form/allowance.js";
import { bodyOf, type Fault } from "./form/draft.js";
import { useEditor } from "./form/editor.js";
import { Field, faultsAt } from "./form/field.js";
import { filesIn } from "./form/files.js";
import { NoRoles, RoleChoice, TEXT, useForms } from "./form/roles.js";
import { type Failure, useSubmit } from "./form/submit.js";
import { DIMENSIONS, withUnit } from "./format.js";
import { adjust, linkTo, type Place } from "./place.js";
import { act } from "./poll.js";
import { Problem } from "./ui/confirm.js";
import { Loaded } from "./ui/loaded.js";
import { Card, Empty, Heading } from "./ui/parts.js";

const CONTEXT = {
  description: "JSON that its agents and tools can read, and no model. It is stored, so put no secret in it.",
};

/** A refusal's faults, by their paths in the request. */
function faultsOf({ code, message, fields = [] }: Failure): Fault[] {
  if (code === "artifact_too_large") return [{ path: ["files"], detail: message }];
  const within = code === "invalid_input" ? ["input"] : code === "invalid_budget" ? ["budget"] : [];
  return fields.map(({ path, detail }) => ({ path: [...within, ...path], detail }));
}

function budgetNote({ runBudget }: Forms): string {
  const limits = DIMENSIONS.flatMap((name) => (runBudget[name] === undefined ? [] : withUnit(name, runBudget[name])));
  return `With no amount it has the fleet's default${limits.length > 0 ? `: ${limits.join(", ")}` : ""}. Once you give one, those left empty have no limit.`;
}

function StartForm({ forms, role, query }: Pick<Place, "query"> & { forms: Forms; role: string }): JSX.Element {
  const isBound = Boolean(useContext(Caller).tenant);
  const { input: schema, needsInput = false } = forms.roles.find((one) => one.role === role) ?? {};
  const input = useEditor({ label: "Input", schema: schema ?? TEXT, isRequired: needsInput });
  const context = useEditor({ label: "Context", schema: CONTEXT, isRequired: false });
  const [faults, setFaults] = useState<Fault[]>([]);

  const { onSubmit, isBusy, failure } = useSubmit(async (fields, idempotencyKey) => {
    setFaults([]);
    const written = { input: input.json(), context: context.json() };
    try {
      const options = {
        ...allowanceIn(fields),
        whenExhausted: fields.has("ask") ? "ask" : undefined,
        tenant: fields.get("tenant") || undefined,
        thread: fields.get("thread") || undefined,
        files: await filesIn(fields, forms.artifactBytes),
      };
      const { runId } = await act<{ runId: string }>("/runs", bodyOf({ role, ...options, idempotencyKey }, written));
      location.assign(linkTo(`/runs/${runId}`));
      // The form is about to go. Until then it stays busy, or the second half of a double click would start another run.
      await new Promise(() => {});
    } catch (error) {
      const found = faultsOf(error as Failure);
      setFaults(found);
      input.mark(faultsAt(found, "input"));
      throw error;
    }
  });

  const named = (name: string, label: string): JSX.Element => (
    <Field label={label} isOptional faults={faultsAt(faults, name)}>
      {(ties) => (
        <input
          {...ties}
          name={name}
          value={query[name] ?? ""}
          onInput={({ currentTarget }) => adjust({ [name]: currentTarget.value })}
        />
      )}
    </Field>
  );
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Card title="What it is given">
        <div class="stack padded">
          {input.view}
          <Field label="Files" isOptional faults={faultsAt(faults, "files")}>
            {(ties) => <input {...ties} name="files" type="file" multiple />}
          </Field>
          <div class="side-by-side">
            {!isBound && named("tenant", "Tenant")}
            {named("thread", "Thread")}
          </div>
          {context.view}
        </div>
      </Card>
      <Card title="What it may spend">
        <div class="stack padded">
          <Allowance faults={faults} />
          <p class="muted hint">{budgetNote(forms)}</p>
          <label class="tick">
            <input name="ask" type="checkbox" /> Ask a person when the budget runs out
          </label>
        </div>
      </Card>
      <Problem of={failure} />
      <div>
        <button type="submit" class="solid" aria-disabled={isBusy}>
          Start the run
        </button>
      </div>
    </form>
  );
}

export function Start({ query }: Pick<Place, "query">): JSX.Element {
  const isBound = Boolean(useContext(Caller).tenant);
  return (
    <>
      <Heading title="Start a run" />
      <Loaded from={useForms(query.role)}>
        {(forms) => {
          const { roles } = forms;
          const role = query.role ?? (roles.length === 1 && !isBound ? roles[0]?.role : undefined) ?? "";
          if (roles.length === 0 && !isBound) return <NoRoles />;
          return (
            <div class="stack form-page">
              <RoleChoice roles={roles} value={role} onChange={(chosen) => adjust({ role: chosen })} />
              {roles.some((one) => one.role === role) ? (
                <StartForm key={role} forms={forms} role={role} query={query} />
              ) : (
                <div class="card">
                  <Empty icon="play" title={isBound ? "Type the whole name of a role" : "Choose a role"}>
                    Its form is made from its input schema.
                  </Empty>
                </div>
              )}
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
