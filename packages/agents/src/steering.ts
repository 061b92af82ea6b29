// The client may write to a model-driven agent, or stop its reply, at any time. Redis says so in the outcome of a model's call.
import { type Message, PurserError, unfinishedTextOf } from "@purser/core";
import type { Conversation } from "./conversation.js";
import type { Loop } from "./loop-options.js";
import { Steered } from "./model.js";
import { escapeNotices } from "./notices.js";

export const isStop = (error: unknown): boolean => error instanceof PurserError && error.code === "reply_stopped";

export function toUserMessage(message: unknown): Message {
  return {
    role: "user",
    content: escapeNotices(typeof message === "string" ? message : JSON.stringify(message ?? null)),
  };
}

/** The loop goes on after this text, which readers have seen. */
export function keepText(loop: Loop, text: string): void {
  loop.onRemark?.(text);
  loop.onToolMessage?.({ role: "assistant", content: text });
}

/** Each message is a new task, with rounds of its own. */
export function hear(loop: Loop, conversation: Conversation, messages: unknown[]): void {
  for (const message of messages.map(toUserMessage)) {
    conversation.add(message);
    conversation.heard.push(message);
    loop.onToolMessage?.(message);
  }
  loop.rounds?.reset();
}

/** The messages to go on from after a call that threw. If the client was not the cause, or has sent none, it throws. */
export async function messagesAfter(loop: Loop, conversation: Conversation, error: unknown): Promise<unknown[]> {
  if (error instanceof Steered) return error.messages;
  if (!loop.afterStop || !isStop(error)) throw error;
  const said = unfinishedTextOf(error);
  if (said?.trim()) {
    conversation.add({ role: "assistant", content: said });
    keepText(loop, said);
  }
  const messages = await loop.afterStop();
  if (messages.length > 0) return messages;
  throw new PurserError("reply_stopped", "The reply was stopped, and no message followed.", {
    stopReason: "cancelled",
  });
}
