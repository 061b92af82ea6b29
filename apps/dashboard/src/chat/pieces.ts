// What a turn shows, from its thread's messages once it has ended, and from its events until then. No I/O.
import type { RunEvent } from "@purser/core";
import type { Said } from "./thread.js";

export type Piece =
  | { kind: "user"; value: unknown }
  /** `aside` is the id of an agent that is not the one which answers. */
  | { kind: "reply"; value: unknown; aside?: string }
  | { kind: "tool"; name: string; args: unknown; outcome?: { ok: boolean; value: unknown } };

export type Pieces = Map<string, Piece>;

function close(call: Piece | undefined, ok: boolean, value: unknown): void {
  if (call?.kind === "tool") call.outcome = { ok, value };
}

export function piecesIn(messages: Said[]): Pieces {
  const pieces: Pieces = new Map();
  const calls = new Map<unknown, Piece>();
  for (const { id, role, content } of messages) {
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    for (const [index, part] of parts.entries()) {
      const [key, kind] = [`${id} ${index}`, role === "user" ? "user" : "reply"] as const;
      const { type, text, id: callId, name, args, result, isError } = part as Record<string, unknown>;
      if (type === "tool_result" || type === "provider_result") close(calls.get(callId), !isError, result);
      else if (type === "tool_call" || type === "provider_call") {
        const call: Piece = { kind: "tool", name: String(name), args };
        pieces.set(key, call);
        calls.set(callId, call);
      } else if (type === "file") pieces.set(key, { kind, value: part });
      else if (type === "text" && text) pieces.set(key, { kind, value: text });
    }
  }
  return pieces;
}

export class Reply {
  readonly pieces: Pieces = new Map();
  /** The children, whose words are for their parents. */
  private readonly asides = new Set<string>();

  take(event: RunEvent): void {
    const { pieces, asides } = this;
    const aside = asides.has(event.agent) ? event.agent : undefined;
    if (event.type === "handoff" && event.agent !== "@client" && (aside || !event.takeover)) asides.add(event.to);
    if (event.type === "text_reset") pieces.delete(event.callId);
    if (event.type === "text") {
      const { value = "" } = Object(pieces.get(event.callId));
      pieces.set(event.callId, { kind: "reply", value: value + event.text, aside });
    }
    if (event.type === "tool_call") pieces.set(event.callId, { kind: "tool", name: event.tool, args: event.args });
    if (event.type === "tool_result") close(pieces.get(event.callId), event.ok, event.error?.message ?? event.result);
    if (event.type === "message")
      pieces.set(event.cursor, { kind: event.to === "@client" ? "reply" : "user", value: event.message });
  }
}
