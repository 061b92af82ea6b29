import type { RunEvent } from "@purser/core";
import { type ApiError, send, withQuery } from "../api.js";
import { runPath } from "../run/follow.js";

const RETRY_MS = 1_000;

/** An EventSource cannot send a token. The API writes each event's data on one line. */
async function* eventsIn(body: ReadableStream<BufferSource>): AsyncGenerator<RunEvent[]> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}

/** Gives `take` each of a run's events once, whatever connections are cut, until the run ends or `stop` aborts. */
export async function followEvents(
  runId: string,
  take: (events: RunEvent[]) => void,
  stop: AbortSignal,
): Promise<void> {
  let after: string | undefined;
  while (!stop.aborted) {
    // A browser has six connections to a server among all its tabs, so a hidden one gives its own up.
    const hidden = new AbortController();
    const signal = AbortSignal.any([stop, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal });
    try {
      if (!document.hidden) {
        const { status, body } = await send(withQuery(runPath(runId, "/events"), { after }), undefined, signal);
        if (status === 204 || !body) return;
        for await (const events of eventsIn(body)) {
          after = events.at(-1)?.cursor ?? after;
          take(events);
          if (events.some(({ type }) => type === "end")) return;
        }
      }
    } catch (error) {
      // Any other trouble is shown by the page's polls, which meet it too.
      if ((error as ApiError).code === "unknown_run") return;
    } finally {
      hidden.abort();
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
