import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Fault } from "./draft.js";

export interface Failure extends Error {
  code?: string;
  fields?: Fault[];
}

/** `randomUUID` is missing from a page that is served over plain HTTP. */
export function randomId(bytes = 16): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}

/** `key` is an idempotency key. It is the same for each try until one succeeds, so a lost reply does nothing twice. */
export type Action = (fields: FormData, key: string) => Promise<unknown>;

interface Submitting {
  onSubmit(event: SubmitEvent): Promise<void>;
  isBusy: boolean;
  failure?: Failure;
}

/** Sends a form once at a time. After a failure, the first field that is marked gets the focus. */
export function useSubmit(action: Action): Submitting {
  const [state, setState] = useState<Omit<Submitting, "onSubmit"> & { form?: HTMLFormElement }>({ isBusy: false });
  // Not state: a second click can come before the first one's render.
  const own = useRef({ isBusy: false, key: randomId() }).current;
  useLayoutEffect(() => state.form?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus(), [state]);

  async function onSubmit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (own.isBusy) return;
    const form = event.currentTarget as HTMLFormElement;
    own.isBusy = true;
    setState({ isBusy: true });
    try {
      await action(new FormData(form), own.key);
      own.key = randomId();
      setState({ isBusy: false });
    } catch (error) {
      const failure = error as Failure;
      if (failure.code === "idempotency_conflict") {
        own.key = randomId();
        failure.message =
          "An earlier try went through, before you changed the form. Send this too only if you want both.";
      }
      setState({ isBusy: false, failure, form });
    } finally {
      own.isBusy = false;
    }
  }
  return { ...state, onSubmit };
}
