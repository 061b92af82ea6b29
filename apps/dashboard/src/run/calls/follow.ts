import type { CallNews, Page, Said } from "@purser/api/replies";
import type { Call, CallSummary } from "@purser/core";
import { type BookedCall, CallBook } from "@purser/core/call-book";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, request, withQuery } from "../../api.js";
import { type Fetched, repeat } from "../../poll.js";
import { runPath } from "../follow.js";

const [POLL_MS, STREAM_MS] = [500, 200];

const internal = (runId: string, rest: string, query: Parameters<typeof withQuery>[1]): string =>
  withQuery(`/internal${runPath(runId, rest)}`, query);

/** Reads a run's calls, and then what they gain until it ends. The list is a new one whenever there is news. */
export function useCalls(runId: string): Fetched<BookedCall[]> {
  const [state, setState] = useState<Fetched<BookedCall[]>>({});
  useEffect(() => {
    const book = new CallBook();
    let data: BookedCall[] | undefined;
    return repeat(
      async (signal) => {
        const news = await request<CallNews>(internal(runId, "/call-news", book.taken), undefined, signal);
        book.take(news);
        const hasEnded = news.endedAt !== undefined;
        if (!data || hasEnded || news.lines.length + news.bookings.length > 0) data = [...book.calls.values()];
        setState({ data });
        return news.more ? 0 : hasEnded ? undefined : POLL_MS;
      },
      (error) => setState({ data, error }),
    );
  }, [runId]);
  return state;
}

/** The content of these calls, by id. A call is read again when its state changes, or a tool's arguments arrive. */
export function useContent(runId: string, calls: BookedCall[]): Fetched<Map<string, Call>> {
  const known = useRef({ calls: new Map<string, Call>(), stages: new Map<string, string>() }).current;
  const [{ error }, setState] = useState<{ error?: ApiError }>({});
  const stages = new Map(calls.map(({ summary, places }) => [summary.id, `${summary.state} ${places.args}`]));
  useEffect(() => {
    for (const id of known.calls.keys()) if (!stages.has(id)) for (const kept of Object.values(known)) kept.delete(id);
    return repeat(
      async (signal) => {
        const wanted = [...stages].flatMap(([id, stage]) => (known.stages.get(id) === stage ? [] : id));
        if (wanted.length === 0) return undefined;
        const page = await request<Page<Call>>(internal(runId, "/rounds", { calls: wanted.join() }), undefined, signal);
        for (const call of page.items) {
          known.calls.set(call.id, call);
          known.stages.set(call.id, stages.get(call.id) ?? "");
        }
        setState({});
        return page.more ? 0 : undefined;
      },
      (failure) => setState({ error: failure }),
    );
  }, [runId, [...stages].join()]);
  return { data: known.calls, error };
}

export type Saying = Record<"text" | "reasoning", string>;
const SILENT: Saying = { text: "", reasoning: "" };

/** What a model in flight has said and thought so far. It is kept once the call ends, until its reply has been read. */
export function useSaying(runId: string, { summary, places }: BookedCall): Saying {
  const [saying, setSaying] = useState(SILENT);
  const isSaying = summary.state === "running" && places.eventsBefore !== undefined;
  useEffect(() => {
    if (!isSaying) return;
    let [said, after] = [SILENT, String(places.eventsBefore)];
    return repeat(
      async (signal) => {
        const query = { callId: `${places.index}.${places.step}`, after };
        const { pieces, cursor, more } = await request<Said>(internal(runId, "/said", query), undefined, signal);
        for (const { type, text } of pieces)
          said = type === "text_reset" ? SILENT : { ...said, [type]: said[type] + text };
        after = cursor;
        setSaying(said);
        return more ? 0 : STREAM_MS;
      },
      () => {},
    );
  }, [runId, summary.id, isSaying]);
  return saying;
}

export const tookMs = ({ startedAt, endedAt }: CallSummary, now: number): number => (endedAt ?? now) - startedAt;
