// What can be done to a run that has not ended.
import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { Allowance, allowanceIn } from "../form/allowance.js";
import { bodyOf } from "../form/draft.js";
import { useEditor } from "../form/editor.js";
import { Field } from "../form/field.js";
import { TEXT } from "../form/roles.js";
import type { Failure } from "../form/submit.js";
import { DIMENSIONS, dateTime, withUnit } from "../format.js";
import { act } from "../poll.js";
import { runPath } from "../run/follow.js";
import type { RunRecord } from "../run/record.js";
import { Dialog } from "../ui/confirm.js";

const MAX_SUGGESTED = 200;

export interface Acting {
  record: RunRecord;
  onClose(): void;
}

interface NameProps {
  name: string;
  label: string;
  hint: string;
  /** The first is filled in if a name is required. */
  known: string[];
  isRequired?: boolean;
}

function Name({ name, label, hint, known, isRequired }: NameProps): JSX.Element {
  const list = useId();
  // As it was on opening: a poll must not change what is about to be sent.
  const [first] = useState(isRequired ? known[0] : undefined);
  return (
    <Field label={label} hint={hint} isOptional={!isRequired}>
      {(ties) => (
        <>
          <input {...ties} name={name} list={list} required={isRequired} defaultValue={first} autocomplete="off" />
          <datalist id={list}>
            {known.slice(0, MAX_SUGGESTED).map((one) => (
              <option key={one} value={one} />
            ))}
          </datalist>
        </>
      )}
    </Field>
  );
}

export function Send({ record, onClose }: Acting): JSX.Element {
  const message = useEditor({ label: "Message", schema: TEXT, isRequired: true });
  const live = record.agents.filter(({ end }) => !end).map(({ id }) => id);
  const send = (fields: FormData, idempotencyKey: string): Promise<unknown> =>
    act(
      runPath(record.latest.run.runId, "/send"),
      bodyOf({ to: fields.get("to") || undefined, idempotencyKey }, { message: message.json() }),
    );
  return (
    <Dialog title="Send this run a message" verb="Send" action={send} onClose={onClose}>
      {message.view}
      <Name name="to" label="Agent" hint="By default, the one that must answer." known={live} />
      <p class="muted">A model reads it before its next round. Code gets it from ctx.receive().</p>
    </Dialog>
  );
}

export function Emit({ record, onClose }: Acting): JSX.Element {
  const { runId, waitingFor = [] } = record.latest.run;
  const payload = useEditor({ label: "Payload", isRequired: false });
  async function emit(fields: FormData, idempotencyKey: string): Promise<void> {
    const body = bodyOf({ name: fields.get("name"), idempotencyKey }, { payload: payload.json() });
    await act(runPath(runId, "/emit"), body).catch((error: Failure) => {
      if (error.code === "invalid_event") payload.mark(error.fields ?? []);
      throw error;
    });
  }
  const hint =
    waitingFor.length > 0
      ? `It is waiting for: ${waitingFor.slice(0, 10).join(", ")}.`
      : "It is waiting for none. An event is kept until it is awaited.";
  return (
    <Dialog title="Give this run an event" verb="Emit" action={emit} onClose={onClose}>
      <Name name="name" label="Name" hint={hint} known={waitingFor} isRequired />
      {payload.view}
    </Dialog>
  );
}

/** Such as "$2.00, 50,000 tokens". */
export function limitsOf({ latest: { run } }: RunRecord): string {
  const limits = DIMENSIONS.flatMap((name) => {
    const { limit } = run.budget[name];
    return limit === null ? [] : withUnit(name, limit);
  });
  return limits.join(", ");
}

export function Extend({ record, onClose }: Acting): JSX.Element {
  const { runId, budget, deadline } = record.latest.run;
  async function extend(fields: FormData, idempotencyKey: string): Promise<void> {
    const more = allowanceIn(fields);
    if (!more.budget && !more.timeoutMs) throw new Error("Give an amount or a number of minutes to add.");
    await act(runPath(runId, "/extend"), { ...more, idempotencyKey });
  }
  return (
    <Dialog title="Add to this run's budget or time" verb="Add" action={extend} onClose={onClose}>
      <p>
        It has {limitsOf(record)}, and until {dateTime(deadline)}. What you give is added to those. Caps still bind.
      </p>
      <Allowance dimensions={DIMENSIONS.filter((name) => budget[name].limit !== null)} />
    </Dialog>
  );
}

export function Cancel({ record, onClose }: Acting): JSX.Element {
  const action = () => act(runPath(record.latest.run.runId, "/cancel"), {});
  return (
    <Dialog title="Cancel this run?" verb="Cancel it" danger action={action} onClose={onClose}>
      <p>Its calls in flight are aborted. It ends with its partial results, and can be continued later.</p>
    </Dialog>
  );
}
