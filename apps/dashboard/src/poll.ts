import { useEffect, useState } from "preact/hooks";
import { type ApiError, send } from "./api.js";
import { Freshness } from "./staleness.js";

const RETRY_MS = 2_000;
/** What is shown is stale once it is this old, or if it is read less often, once it is `GRACE_MS` overdue. */
const [FRESH_MS, GRACE_MS] = [2_000, 1_000];
/** A slow read, as of a large run or a busy Redis, is followed by a rest as long as itself, up to this. */
const MAX_REST_MS = 5_000;
/** These will not pass by themselves. */
const LASTING = /^(unknown_|invalid_|forbidden_|insufficient_|unauthorized|run_too_large)/;

/** What is read this seldom makes no claim to be current. */
const SELDOM_MS = 10_000;

function lifeOf(everyMs: number): number {
  return everyMs < SELDOM_MS ? Math.max(FRESH_MS, everyMs + GRACE_MS) : Number.POSITIVE_INFINITY;
}

/**
 * Calls `step`, which returns how often it wants to be called: 0 for at once, and nothing to stop. While it falls behind that,
 * the page says that it is stale. The first call is timed only if `firstEveryMs` is given. It rests while the tab is hidden.
 * Returns a function that stops it.
 */
export function repeat(
  step: (signal: AbortSignal) => Promise<number | undefined>,
  onError: (error: ApiError) => void,
  firstEveryMs?: number,
): () => void {
  const stop = new AbortController();
  const freshness = new Freshness();
  let timer: number | undefined;

  /** Returns the rest before the next read. */
  function pace(startedAt: number, everyMs: number): number {
    const tookMs = Date.now() - startedAt;
    const leftMs = lifeOf(everyMs) - (everyMs && tookMs);
    // The next read starts early enough to be in time even if it is twice as slow.
    const restMs = everyMs && Math.max(Math.min(everyMs - tookMs, leftMs - 2 * tookMs), Math.min(tookMs, MAX_REST_MS));
    // If the next read would be late at this pace, it is stale already: a notice that came and went would be missed.
    freshness.renew(startedAt, everyMs && restMs + tookMs > leftMs ? 0 : leftMs);
    return restMs;
  }
  async function next(): Promise<void> {
    const startedAt = Date.now();
    let restMs: number | undefined;
    try {
      const everyMs = await step(stop.signal);
      if (everyMs !== undefined && !stop.signal.aborted) restMs = pace(startedAt, everyMs);
    } catch (error) {
      if (stop.signal.aborted) return;
      onError(error as ApiError);
      if (!LASTING.test((error as ApiError).code)) restMs = RETRY_MS;
    }
    if (restMs === undefined) freshness.end();
    else timer = window.setTimeout(whenVisible, restMs);
  }
  function resume(): void {
    freshness.expireIn(FRESH_MS);
    void next();
  }
  function whenVisible(): void {
    if (!document.hidden) return void next();
    freshness.expireIn();
    document.addEventListener("visibilitychange", resume, { once: true, signal: stop.signal });
  }

  freshness.expireIn(firstEveryMs && lifeOf(firstEveryMs));
  void next();
  return () => {
    stop.abort();
    clearTimeout(timer);
    freshness.end();
  };
}

export interface Fetched<Data> {
  /** The last that was read. It stays through an error. */
  data?: Data;
  /** The shards that `data` leaves out. */
  shardsDown?: string[];
  error?: ApiError;
}

const changes = new EventTarget();

/** Makes a change, then has all that is being polled read again. */
export async function act<Reply>(path: string, body?: object | string, method = "POST"): Promise<Reply> {
  const response = await send(path, body, undefined, method);
  const reply = response.status === 204 ? undefined : await response.json();
  changes.dispatchEvent(new Event("change"));
  return reply;
}

/** Reads `path` once, or every `everyMs`. With no path it reads nothing. */
export function useApi<Data>(path: string | undefined, everyMs?: number): Fetched<Data> {
  const [state, setState] = useState<Fetched<Data> & { path?: string }>({});
  useEffect(() => {
    if (path === undefined) return;
    const start = (): (() => void) =>
      repeat(
        async (signal) => {
          const response = await send(path, undefined, signal);
          const data: Data = await response.json();
          const shardsDown = response.headers.get("purser-shards-down")?.split(", ");
          if (!signal.aborted) setState({ path, data, shardsDown });
          return everyMs;
        },
        (error) => setState((last) => ({ ...(last.path === path && last), path, error })),
        everyMs,
      );
    let stop = start();
    const restart = (): void => {
      stop();
      stop = start();
    };
    if (everyMs !== undefined) changes.addEventListener("change", restart);
    return () => {
      stop();
      changes.removeEventListener("change", restart);
    };
  }, [path, everyMs]);
  return state.path === path ? state : {};
}
