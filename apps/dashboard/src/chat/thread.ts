import type { Page } from "@purser/api/replies";
import { useEffect, useRef, useState } from "preact/hooks";
import { request, withQuery } from "../api.js";
import { type Fetched, repeat } from "../poll.js";

const POLL_MS = 2_000;

export interface Said {
  id: string;
  runId?: string;
  role: "user" | "assistant" | "tool";
  content: string | Record<string, unknown>[];
}

export interface Thread {
  messages: Said[];
  liveRun: string | null;
  /** The `version` that it was read for. */
  version: number;
}

type ThreadPage = Page<Said> & Pick<Thread, "liveRun">;

/** Follows a thread, which others may write to as well. A new `version` has it read at once. */
export function useThread(name: string, tenant: string | undefined, version: number): Fetched<Thread> {
  const [state, setState] = useState<Fetched<Thread>>({});
  const known = useRef<Thread | undefined>(undefined);
  useEffect(() => {
    const read = (after: number, limit: number, signal: AbortSignal): Promise<ThreadPage> =>
      request(withQuery(`/threads/${encodeURIComponent(name)}`, { tenant, after, limit }), undefined, signal);

    async function isUnchanged({ messages, liveRun }: Thread, signal: AbortSignal): Promise<boolean> {
      const end = await read(Math.max(0, messages.length - 1), 1, signal);
      return end.liveRun === liveRun && !end.more && end.items[0]?.id === messages.at(-1)?.id;
    }

    async function readAll(signal: AbortSignal): Promise<Thread> {
      let page = await read(0, 500, signal);
      // From the first page: if that has no live run, the pages that follow have all of the last one's messages.
      const thread = { messages: page.items, liveRun: page.liveRun, version };
      while (page.more) {
        page = await read(thread.messages.length, 500, signal);
        thread.messages.push(...page.items);
      }
      return thread;
    }

    return repeat(
      async (signal) => {
        const last = known.current;
        const thread = last?.version === version && (await isUnchanged(last, signal)) ? last : await readAll(signal);
        if (signal.aborted) return undefined;
        known.current = thread;
        setState({ data: thread });
        return POLL_MS;
      },
      (error) => setState({ data: known.current, error }),
    );
  }, [name, tenant, version]);
  return state;
}
