import type { Run } from "@purser/client";
import type { RunResult } from "@purser/core";
import { START } from "@purser/store/run/streams";
import type { Access } from "./access.js";
import type { Chat } from "./chat.js";
import { Chunks } from "./chunks.js";
import { follow, PAUSED } from "./follow.js";
import { Reply } from "./reply.js";
import { type Piece, RESTART } from "./wire.js";

/** Proxies close a response that is silent for long, as one is while a person decides. */
const KEEP_ALIVE_MS = 15_000;

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
  "x-vercel-ai-ui-message-stream": "v1",
};

export interface Reading {
  /** The page has the reply up to this event already. */
  after?: number;
  /** The stream stays open while a call awaits this user. */
  stays: boolean;
  onError(error: unknown): void;
}

const UNFINISHED = "The reply could not be finished. Try again.";
/** Trying again would not help. The fleet's own caps are not a user's business. */
const AT_CAP = new Map<unknown, string>([
  ["tenant_day", "This account has reached its usage limit for the day."],
  ["tenant_month", "This account has reached its usage limit for the month."],
]);

function endingOf({ show }: Access, { stopReason, error }: RunResult): Piece {
  if (!error) return { type: "finish", finishReason: "stop" };
  if (error.code === "reply_stopped") return { type: "abort" };
  const vague = stopReason === "cancelled" ? "The reply was cancelled." : (AT_CAP.get(error.cap) ?? UNFINISHED);
  return { type: "error", errorText: show.includes("errors") ? error.message : vague };
}

const RESTARTING: Piece[] = [
  { type: RESTART, data: null, transient: true },
  { type: "error", errorText: "The reply was interrupted, and has begun again. Reload the page to read it." },
];

/** Nothing is sent until the events have been read to their end, so text that was taken back is never shown afresh. */
async function* batches(chat: Chat, run: Run, reading: Reading, signal: AbortSignal): AsyncGenerator<Piece[]> {
  const [reply, chunks] = [new Reply(chat.access), new Chunks()];
  let { after } = reading;
  let cursor = Number(START);
  yield [{ type: "start", messageId: run.id }];

  for await (const event of follow(chat.store, run.id, signal)) {
    if (event === PAUSED) {
      yield [];
      continue;
    }
    if (after !== undefined && (!event || Number(event.cursor) > after)) {
      chunks.assumeSent(reply.parts);
      after = undefined;
    }
    if (event) {
      reply.add(event);
      cursor = Number(event.cursor);
      continue;
    }
    if (!chunks.canReach(reply.parts)) return yield RESTARTING;
    yield [...chunks.upTo(reply.parts)];
    // `useChat` posts a decision only once its stream has ended, and then goes on with the same message.
    if (!reading.stays && chunks.awaitsOnlyUser()) {
      return yield [...chunks.close(), { type: "finish", finishReason: "tool-calls", messageMetadata: { cursor } }];
    }
  }
  if (signal.aborted) return;
  if (after !== undefined) chunks.assumeSent(reply.parts);

  const result = await chat.withFiles(await run.result({ signal }));
  reply.end(result);
  if (!chunks.canReach(reply.parts)) return yield RESTARTING;
  yield [...chunks.upTo(reply.parts), ...chunks.close(), endingOf(chat.access, result)];
}

const toEvent = (chunk: Piece): string => `data: ${JSON.stringify(chunk)}\n\n`;

/** A run as the AI SDK's UI message stream. A reader that leaves stops nothing but the reading. */
export function streamReply(chat: Chat, run: Run, reading: Reading): Response {
  const left = new AbortController();
  async function* texts(): AsyncGenerator<string> {
    let wroteAt = Date.now();
    try {
      for await (const batch of batches(chat, run, reading, left.signal)) {
        if (batch.length === 0 && Date.now() - wroteAt < KEEP_ALIVE_MS) continue;
        wroteAt = Date.now();
        yield batch.map(toEvent).join("") || ":\n\n";
      }
    } catch (error) {
      if (!left.signal.aborted) reading.onError(error);
      yield toEvent({ type: "error", errorText: UNFINISHED });
    }
    yield "data: [DONE]\n\n";
  }
  const source = texts();
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      const { done, value } = await source.next();
      if (left.signal.aborted) return;
      if (done) stream.close();
      else stream.enqueue(Buffer.from(value));
    },
    async cancel() {
      left.abort();
      await source.return(undefined);
    },
  });
  return new Response(body, { headers: HEADERS });
}
