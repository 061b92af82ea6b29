import type { Logger } from "@purser/core/log";
import type { Context } from "hono";
import type { Env } from "../route.js";
import { FREE_BYTES } from "./intake.js";
import type { Share } from "./room.js";

/** The room to take before reading one event or output, whose size is not known until it has been read. */
export const ITEM_BYTES = 2 * 1024 * 1024;

/** The same for a page of a list: the page, the one after it, and its JSON. */
export const PAGES_BYTES = 12 * 1024 * 1024;

const SLICE_BYTES = 64 * 1024;

export interface Replying {
  http: Context<Env>;
  log: Logger;
  share: Share;
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Slices show whether a caller is reading: one large write says nothing until all of it has gone. */
async function* slicesOf(share: Share, chunks: Chunks): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    const free = share.hold(chunk.length);
    for (let start = 0; start < chunk.length; start += SLICE_BYTES) {
      share.awaitCaller();
      // A copy, or a last slice that waits in the socket would keep the whole chunk.
      yield new Uint8Array(chunk.subarray(start, start + SLICE_BYTES));
      share.callerMoved(Math.min(SLICE_BYTES, chunk.length - start));
    }
    free();
  }
}

/** A body that counts what its caller has not yet taken, and asks for a chunk only when the last has gone. */
export function streamed({ http, log, share }: Replying, chunks: Chunks): ReadableStream<Uint8Array> {
  const { connection, signal } = http.env;
  const slices = slicesOf(share, chunks);
  void connection.closed.then(() => slices.return(undefined)).catch(() => {});
  async function pull(stream: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    try {
      const { done, value } = await slices.next();
      if (done) stream.close();
      else stream.enqueue(value);
    } catch (error) {
      if (!signal.aborted) log.warn({ err: error }, "reply failed");
      // The status has been sent, and a clean end would pass a part off as the whole.
      connection.drop();
    }
  }
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}

/** The same reply, with its body counted. */
export function paced(replying: Replying, { body, status, headers }: Response): Response {
  return new Response(body && streamed(replying, body), { status, headers });
}

export function jsonReply(replying: Replying, value: unknown, status: 200 | 201 = 200): Response {
  const text = JSON.stringify(value);
  const headers = { "content-type": "application/json" };
  if (text.length <= FREE_BYTES) return replying.http.body(text, status, headers);
  const bytes = Buffer.from(text);
  return replying.http.body(streamed(replying, [bytes]), status, { ...headers, "content-length": `${bytes.length}` });
}
