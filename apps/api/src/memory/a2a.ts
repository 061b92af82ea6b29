import type { Client } from "@purser/client";
import { PurserError } from "@purser/core";
import type { Store } from "@purser/store/store";
import { followEvents, type Reader } from "./events.js";
import { FREE_BYTES, payloadBytesOf } from "./intake.js";
import { ITEM_BYTES } from "./replies.js";
import type { Free, Share } from "./room.js";
import { PARSED_PER_BYTE } from "./structure.js";

/** The SDK makes several objects of each part, however empty. */
const MAX_PARTS = 10_000;

type Rpc = { params?: { message?: { parts?: unknown } } } | null;

/** The SDK turns a list into a string too. */
const textOf = (part: { text?: unknown } | null): string =>
  typeof part?.text === "string" ? part.text : (JSON.stringify(part?.text) ?? "");

/** A message's text may be parsed as JSON in its turn, so it is held to a payload's size and given room for that. */
export async function makeRoomForMessage(store: Store, share: Share, body: unknown): Promise<Free> {
  const given = (body as Rpc)?.params?.message?.parts;
  const parts: ({ text?: unknown } | null)[] = Array.isArray(given) ? given : [];
  if (parts.length > MAX_PARTS) {
    throw new PurserError("payload_too_large", `The message has over ${MAX_PARTS} parts. Join them into fewer.`);
  }
  const length = parts.reduce((sum, part) => sum + textOf(part).length, 0);
  if (length <= FREE_BYTES) return () => {};
  // Text that is only somewhat too long gets A2A's own refusal later.
  const payloadBytes = await payloadBytesOf(store);
  if (length > 2 * payloadBytes) {
    const problem = `The message's text is over the limit of ${payloadBytes} bytes.`;
    throw new PurserError("payload_too_large", `${problem} Send it as a file, or raise limits.payloadBytes.`);
  }
  return share.take(PARSED_PER_BYTE * length);
}

/** A client for one A2A request, which reads events and outputs only when there is room for them. */
export function meteredClient(reader: Reader & { client: Client }, onStarted: () => void): Client {
  const { client, share } = reader;
  const start = (...given: Parameters<Client["start"]>) => client.start(...given).finally(onStarted);
  function run(id: string): ReturnType<Client["run"]> {
    const handle = client.run(id);
    return {
      ...handle,
      events: (options) => followEvents(reader, id, options),
      async result(options) {
        // One with a signal is a wait, which may be long and must hold no room. One without reads a run that has ended.
        const free = options?.signal ? undefined : await share.take(ITEM_BYTES);
        return handle.result(options).finally(free);
      },
    };
  }
  return { ...client, start, run } as Client;
}
