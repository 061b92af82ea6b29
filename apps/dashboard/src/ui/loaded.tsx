import type { Page } from "@purser/api/replies";
import type { ComponentChildren, JSX } from "preact";
import { words } from "../format.js";
import { here, linkWith } from "../place.js";
import type { Fetched } from "../poll.js";
import { Empty, Notice } from "./parts.js";

interface LoadedProps<Data> {
  from: Fetched<Data>;
  children(data: Data): ComponentChildren;
}

/** What was read; or that it is on its way, cannot be had, or has gone stale. */
export function Loaded<Data>({ from: { data, error }, children }: LoadedProps<Data>): JSX.Element {
  if (data !== undefined) {
    return (
      <>
        {error && (
          <Notice tone="warn" title="This may be out of date.">
            {error.message}
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) {
    return (
      <div class="skeleton" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <div role="alert">
      <Empty icon="alert" title={`Cannot show this: ${words(String(error.code ?? "error"))}`}>
        {error.message} {/* What a page starts after may have been deleted since its link was made. */}
        {here().query.after && <a href={linkWith({ after: undefined })}>Go to the first page</a>}
      </Empty>
    </div>
  );
}

/** Links to the first and the next page. `name` is the cursor's in the query. */
export function Pager({ page, name = "after" }: { page: Page<unknown>; name?: string }): JSX.Element | null {
  const isFirst = !here().query[name];
  if (isFirst && !page.more) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {!isFirst && (
        <a class="button" href={linkWith({ [name]: undefined })}>
          First page
        </a>
      )}
      {page.more && (
        <a class="button" href={linkWith({ [name]: page.cursor ?? undefined })}>
          Next page
        </a>
      )}
    </nav>
  );
}
