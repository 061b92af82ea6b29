import { type Message, READER_TOOL_NAME, type StoredMessage } from "@purser/core";
import { compact, planCompaction } from "./compaction.js";
import * as format1 from "./format-1.js";
import type { Loop } from "./loop-options.js";
import { type CallHints, type CompactionPlan, ContextOverflow, type Reply } from "./model.js";

/** One loop's messages, kept within its model's context window. */
export class Conversation {
  messages: Message[];
  /** What the loop has done to the messages that it began with. */
  readonly added: StoredMessage[] = [];
  /** What the client has sent to it. */
  readonly heard: Message[] = [];
  readonly task: Message | undefined;
  private shared: Loop["shared"];
  private toolChoice: Loop["toolChoice"];
  /** The provider's count for the first `length` messages. */
  private counted = { length: 0, tokens: 0 };

  constructor(private readonly loop: Loop) {
    this.messages = [...loop.messages];
    this.task = loop.messages.findLast(({ role }) => role === "user");
    this.shared = loop.shared;
    this.toolChoice = loop.toolChoice;
  }

  add(message: Message): void {
    this.messages.push(message);
    this.added.push(message);
    this.loop.onMessage?.(message, this.messages);
  }

  /** It compacts at most twice for one reply: ahead of the call, and when the provider refuses it. */
  async reply(hints: Pick<CallHints, "judge" | "refusal" | "isProvisional">): Promise<Reply> {
    const { model, isFormat1 } = this.loop;
    const isFull = isFormat1 && format1.isNearlyFull(model, this.messages, this.counted);
    const first = isFull ? format1.planOf(model, this.messages) : undefined;
    if (first) await this.compact(first);
    for (let [mayCompactFirst, wasRefused] = [!first, false]; ; mayCompactFirst = false) {
      try {
        return await this.call({ ...hints, mayCompactFirst, listens: this.loop.afterStop !== undefined });
      } catch (error) {
        if (!(error instanceof ContextOverflow) || wasRefused) throw error;
        const plan = error.plan === undefined ? format1.planOf(model, this.messages) : error.plan;
        if (!plan) throw error;
        wasRefused = !error.isEarly;
        await this.compact(plan);
      }
    }
  }

  private async call(hints: CallHints): Promise<Reply> {
    const { model, setup } = this.loop;
    const messages = [...this.messages];
    const reply = await model.call(
      { ...setup, messages, toolChoice: this.toolChoice },
      { ...hints, shared: this.shared, planCompaction: (contextTokens) => planCompaction(messages, contextTokens) },
    );
    [this.shared, this.toolChoice] = [undefined, undefined];
    if (reply.usage) this.counted = { length: messages.length, tokens: reply.usage.input };
    return reply;
  }

  private async compact(plan: CompactionPlan): Promise<void> {
    const { ctx, model, setup, onCompaction } = this.loop;
    const canRead = setup.tools.some(({ name }) => name === READER_TOOL_NAME);
    const compaction = await compact(ctx, model, plan, { messages: this.messages, task: this.task, canRead });
    this.messages = [...compaction.messages];
    this.added.push({ compacted: compaction.messages });
    this.counted = { length: 0, tokens: 0 };
    this.shared = undefined;
    onCompaction?.(compaction);
  }
}
