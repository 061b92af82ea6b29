// A browser drops the focus to the top of the page when its element is moved or removed, as updates do all the time.

const CONTROLS = "a[href], button, input, select, textarea, [tabindex]";

/** What makes two elements the same control to a person. */
function identityOf(control: Element): string {
  const name = control.getAttribute("href") ?? control.getAttribute("aria-label") ?? control.textContent;
  return `${control.tagName} ${name}`;
}

function ancestorsOf({ parentElement: parent }: Element): HTMLElement[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** The control itself, or the link or field that was drawn in its place, or else the nearest box that it was in. */
function heirOf(control: HTMLElement, ancestors: HTMLElement[]): HTMLElement | undefined {
  if (control.isConnected) return control;
  const box = ancestors.find((one) => one.isConnected && one instanceof HTMLElement);
  // A button of the same name may act on something else, as the next question's "Approve" does.
  const others = control.matches("button") ? [] : [...(box?.querySelectorAll<HTMLElement>(CONTROLS) ?? [])];
  const twin = others.find((one) => identityOf(one) === identityOf(control));
  if (box && !twin && !box.matches(CONTROLS)) box.tabIndex = -1;
  return twin ?? box;
}

/** Keeps the focus where it was, or as near as can be, whatever is redrawn inside `root`. Returns a function that stops it. */
export function keepFocus(root: HTMLElement): () => void {
  const stop = new AbortController();
  let last: [control: HTMLElement, ancestors: HTMLElement[]] | undefined;
  const isAdrift = (): boolean => document.activeElement === document.body;

  function note({ target }: FocusEvent): void {
    last = [target as HTMLElement, ancestorsOf(target as HTMLElement)];
  }
  // The observer is told before any timer runs, so focus that is still adrift by then was put down on purpose.
  function forgetSoon(): void {
    setTimeout(() => {
      if (!root.contains(document.activeElement)) last = undefined;
    });
  }
  root.addEventListener("focusin", note, stop);
  root.addEventListener("focusout", forgetSoon, stop);
  const observer = new MutationObserver(() => {
    if (last && isAdrift()) heirOf(...last)?.focus({ preventScroll: true });
  });
  observer.observe(root, { childList: true, subtree: true });
  return () => {
    stop.abort();
    observer.disconnect();
  };
}
