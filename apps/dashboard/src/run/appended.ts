import type { BoardEntry, Page } from "@purser/api/replies";
import { useEffect, useState } from "preact/hooks";
import { request, withQuery } from "../api.js";
import { type Fetched, repeat } from "../poll.js";
import { runPath } from "./follow.js";

export type Version = Omit<BoardEntry, "key" | "kind">;

/** The first `wanted` values that were appended to a key. None is ever replaced, so each is read once. */
export function useAppended(runId: string, key: string, wanted: number): Fetched<Version[]> {
  const [state, setState] = useState<Fetched<Version[]>>({});
  useEffect(() => {
    let read = state.data ?? [];
    if (read.length >= wanted) return;
    return repeat(
      async (signal) => {
        const query = { key, after: read.length, limit: Math.min(500, wanted - read.length) };
        const path = withQuery(`/internal${runPath(runId, "/board/appended")}`, query);
        const { items, more } = await request<Page<Version>>(path, undefined, signal);
        read = [...read, ...items];
        if (!signal.aborted) setState({ data: read });
        return more && read.length < wanted ? 0 : undefined;
      },
      (error) => setState({ data: read, error }),
    );
  }, [runId, key, wanted]);
  return state;
}
