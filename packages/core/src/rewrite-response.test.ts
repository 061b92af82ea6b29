import { expect, test } from "vitest";
import { rewriteResponse } from "./rewrite-response.js";

test("events keep their ids, names and lines, however they are cut into chunks", async () => {
  const sent = "retry: 5\r\nid: 1\r\ndata:\r\n\r\n: idle\n\nevent: message\ndata: é\ndata: b\n\ndata: unfinished";
  const body = new Blob([sent]).stream().pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        for (const byte of chunk) stream.enqueue(Uint8Array.of(byte));
      },
    }),
  );
  const response = new Response(body, { headers: { "content-type": "text/event-stream" } });

  expect(await rewriteResponse(response, (data) => data.toUpperCase()).text()).toBe(
    "retry: 5\nid: 1\ndata: \n\nevent: message\ndata: É\ndata: B\n\n",
  );
});
