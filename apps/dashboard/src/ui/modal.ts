import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Opened {
  /** For the `dialog` element. */
  modal: { ref: RefObject<HTMLDialogElement | null>; onClose(): void };
  close(): void;
}

/**
 * Opens a dialog for as long as it is drawn. The browser's `close` event comes late, when another dialog may be open.
 * So `close` sends one at once, and one that comes after the dialog has gone is ignored.
 */
export function useModal(onClose: () => void): Opened {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  return {
    modal: { ref, onClose: () => ref.current && onClose() },
    close() {
      ref.current?.close();
      ref.current?.dispatchEvent(new Event("close"));
    },
  };
}
