import {
  type Generated,
  PurserError,
  type ReplySource,
  type StoredMessage,
  type ToolResultPart,
  textOf,
  type Usage,
} from "@purser/core";
import type { Takeover } from "./actions.js";
import { judge } from "./answer.js";
import { Companions } from "./companions.js";
import { Conversation } from "./conversation.js";
import * as format1 from "./format-1.js";
import type { Loop } from "./loop-options.js";
import type { Reply } from "./model.js";
import { performAll } from "./round.js";
import { Spinning } from "./spinning.js";
import { hear, keepText, messagesAfter } from "./steering.js";

const MAX_EMPTY_REPLIES = 3;
const MAX_REPAIRS = 2;
export const MAX_PAUSES = 10;

export interface LoopResult extends Generated<unknown> {
  added: StoredMessage[];
  /** Set, in place of an answer, if the model chose a handoff. */
  takeover?: Takeover;
}

export function pausedTooOften(partial: string): PurserError {
  const message = `The model paused ${MAX_PAUSES} times in a row without an answer. Narrow the task, or limit its provider's tools.`;
  return new PurserError("limit_reached", message, { stopReason: "limit_reached", partial });
}

/** Calls a model, and performs what it asks for, until it answers or hands off. */
export async function runLoop(loop: Loop): Promise<LoopResult> {
  const { schemas } = loop;
  const conversation = new Conversation(loop);
  const companions = new Companions(conversation, loop.actions, loop.companions);
  const usage: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const sources: ReplySource[] = [];
  let spinning = new Spinning();
  let [emptyReplies, repairs] = [0, 0];
  /** What the model said in each reply that it paused, since its last whole one. */
  let paused: string[] = [];
  function goOnFrom(messages: unknown[]): void {
    hear(loop, conversation, messages);
    [spinning, emptyReplies, repairs, paused] = [new Spinning(), 0, 0, []];
  }

  for (;;) {
    const refusal = loop.rounds?.take();
    if (refusal && loop.isFormat1) throw refusal;
    const before = paused.join("");
    let reply: Reply;
    try {
      const briefing = refusal || paused.length > 0 ? undefined : companions.brief();
      if (briefing) await briefing;
      reply = await conversation.reply({
        refusal,
        isProvisional: companions.isPending,
        judge: schemas.length > 0 ? (said) => judge(before + said, schemas) : undefined,
      });
    } catch (error) {
      goOnFrom(await messagesAfter(loop, conversation, error));
      continue;
    }
    const { content, finishReason } = reply;
    for (const key of Object.keys(usage) as (keyof Usage)[]) usage[key] += reply.usage?.[key] ?? 0;
    sources.push(...(reply.sources ?? []));
    const text = before + textOf(content);
    const calls = content.filter((part) => part.type === "tool_call");

    if (reply.ending === "paused") {
      if (paused.push(textOf(content)) === MAX_PAUSES) throw pausedTooOften(text);
      conversation.add({ role: "assistant", content });
      continue;
    }
    paused = [];
    // An empty reply stays out of the conversation: providers refuse a message with no content.
    if (calls.length === 0 && text.trim() === "") {
      if (++emptyReplies < MAX_EMPTY_REPLIES) continue;
      const message = `The model replied with nothing ${emptyReplies} times in a row. ${format1.hintFor(finishReason)}`;
      throw new PurserError("no_progress", message, { stopReason: "no_progress" });
    }
    emptyReplies = 0;
    conversation.add({ role: "assistant", content });
    const result = {
      text,
      messages: conversation.messages,
      added: conversation.added,
      usage,
      finishReason,
      sources: sources.length > 0 ? sources : undefined,
    };

    if (calls.length > 0) {
      if (text.trim() !== "") loop.onRemark?.(text);
      loop.onToolMessage?.({ role: "assistant", content });
      const onResult = (part: ToolResultPart): void => loop.onToolMessage?.({ role: "tool", content: [part] });
      const { results, takeover, moves } = await performAll(loop, calls, conversation.messages.slice(0, -1), onResult);
      conversation.add({ role: "tool", content: results });
      if (takeover) return { ...result, output: undefined, takeover };
      const notice = spinning.observe(moves);
      if (notice) conversation.add({ role: "user", content: notice });
      continue;
    }

    if (reply.messages) {
      keepText(loop, text);
      goOnFrom(reply.messages);
      continue;
    }

    const objection = companions.object(!loop.rounds?.isSpent);
    if (objection && (await objection)) {
      keepText(loop, text);
      continue;
    }

    const verdict = reply.ending ? (reply.verdict ?? { output: text }) : format1.verdictOf(text, schemas);
    if ("output" in verdict) return { ...result, output: verdict.output };
    if (!("problem" in verdict))
      return { ...result, output: await loop.check(schemas, verdict.raw, "invalid_output", "The model's answer") };
    if (++repairs > MAX_REPAIRS) {
      const message = `The model's answer failed its schema ${repairs} times (${verdict.problem}). ${format1.hintFor(finishReason)}`;
      throw new PurserError("invalid_output", message);
    }
    conversation.add({
      role: "user",
      content: `That answer cannot be used: ${verdict.problem}. Give it again, corrected.`,
    });
  }
}
