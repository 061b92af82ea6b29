import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { type Action, useSubmit } from "../form/submit.js";
import { visible } from "../format.js";
import { useModal } from "./modal.js";

interface Asking {
  title: string;
  /** On the button that acts. */
  verb: string;
  danger?: boolean;
  /** What will happen, and any fields. */
  children?: ComponentChildren;
  /** What it throws is shown, and the dialog stays. */
  action: Action;
}

export interface DialogProps extends Asking {
  isWide?: boolean;
  /** Why it cannot act, or can no longer. */
  obstacle?: ComponentChildren;
  onClose(): void;
}

export function Problem({ of }: { of?: Error }): JSX.Element | null {
  return of ? (
    <p class="ink bad fault" role="alert">
      {visible(of.message)}
    </p>
  ) : null;
}

/** It is open for as long as it is drawn, so draw it from state that no poll takes away. */
export function Dialog({ title, verb, danger, isWide, obstacle, children, action, onClose }: DialogProps): JSX.Element {
  const { modal, close } = useModal(onClose);
  const titleId = useId();
  const { onSubmit, isBusy, failure } = useSubmit(async (fields, key) => {
    if (obstacle) return;
    await action(fields, key);
    close();
  });

  return (
    <dialog {...modal} class={isWide ? "roomy" : undefined} aria-labelledby={titleId}>
      <form class="stack" onSubmit={onSubmit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        {obstacle ? !isBusy && obstacle : <Problem of={failure} />}
        <footer>
          <button type="button" onClick={close}>
            Go back
          </button>
          <button type="submit" class={danger ? "solid bad" : "solid"} aria-disabled={isBusy || Boolean(obstacle)}>
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

interface ConfirmProps extends Asking {
  /** On the button that opens the dialog. */
  label: ComponentChildren;
  /** That button's accessible name, where the label alone is not enough. */
  name?: string;
  look?: string;
  isWide?: boolean;
  /** The button does nothing, but keeps the focus if it has it. */
  isOff?: boolean;
}

/** A button that says what it will do, and asks, before it acts. */
export function Confirm(props: ConfirmProps): JSX.Element {
  // Kept as they were on opening: if a poll changed them, the person would confirm something that they had not read.
  const [asked, setAsked] = useState<ConfirmProps>();
  const { look, name, label, isOff } = props;
  return (
    <>
      <button
        type="button"
        class={look}
        aria-label={name}
        aria-disabled={isOff}
        onClick={() => isOff || setAsked(props)}
      >
        {label}
      </button>
      {asked && <Dialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}
