import { createParser } from "eventsource-parser";

type Rewrite = (json: string) => string;
type Bytes = TransformStream<Uint8Array, Uint8Array>;

/** It keeps an event that never ends from filling the memory. The AI SDK has the same limit. */
const MAX_EVENT_CHARACTERS = 64 * 1024 * 1024;

function eachEvent(rewrite: Rewrite): Bytes {
  const decoder = new TextDecoder();
  let text = "";
  const parser = createParser({
    maxBufferSize: MAX_EVENT_CHARACTERS,
    onEvent({ id, event, data }) {
      if (id !== undefined) text += `id: ${id}\n`;
      if (event !== undefined) text += `event: ${event}\n`;
      text += `data: ${rewrite(data).replaceAll("\n", "\ndata: ")}\n\n`;
    },
    onRetry(ms) {
      text += `retry: ${ms}\n`;
    },
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
  });
  return new TransformStream({
    transform(chunk, stream) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      if (text) stream.enqueue(Buffer.from(text));
      text = "";
    },
  });
}

function whole(rewrite: Rewrite): Bytes {
  const chunks: Uint8Array[] = [];
  return new TransformStream({
    transform: (chunk) => void chunks.push(chunk),
    flush: (stream) => stream.enqueue(Buffer.from(rewrite(new TextDecoder().decode(Buffer.concat(chunks))))),
  });
}

/** Passes a response's JSON, or that of each of its events, through `rewrite` before a library parses it. */
export function rewriteResponse(response: Response, rewrite: Rewrite): Response {
  if (!response.ok || !response.body) return response;
  const isStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  return new Response(response.body.pipeThrough(isStream ? eachEvent(rewrite) : whole(rewrite)), response);
}
