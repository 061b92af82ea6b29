import { chatFieldOf } from "./chat/analyze.js";
import { isChat, isMessage } from "./chat/messages.js";
import { isFields } from "./envelope.js";

export type LogFormat = "envelopes" | "chat" | "otlp";

/** The format that one line's value is in, if it shows. */
export function formatOf(value: unknown): LogFormat | undefined {
  if (!isFields(value)) return isChat(value) && value.length > 0 && !isEnvelope(value[0]) ? "chat" : undefined;
  if (isEnvelope(value)) return "envelopes";
  if ("resourceSpans" in value) return "otlp";
  const hasList = Array.isArray(value.messages) || Array.isArray(value.history);
  return hasList || chatFieldOf(value) || isMessage(value) ? "chat" : undefined;
}

/** An envelope has a `role` too, so it could pass for a message. */
function isEnvelope(value: unknown): boolean {
  return isFields(value) && "msg_id" in value && "sender" in value;
}
