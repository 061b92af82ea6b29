import type { Context, Message, ToolChoice } from "@purser/core";
import type { z } from "zod";
import type { Action, Checker } from "./actions.js";
import type { Compaction } from "./compaction.js";
import type { Companion } from "./companions.js";
import type { CallHints, LoopModel } from "./model.js";
import type { Setup } from "./prompts.js";
import type { Rounds } from "./rounds.js";

export interface Loop extends Pick<CallHints, "shared"> {
  ctx: Context;
  model: LoopModel;
  setup: Setup;
  messages: readonly Message[];
  actions: Action[];
  /** Besides those that its actions bring. */
  companions?: Companion[];
  /** For the first round. */
  toolChoice?: ToolChoice;
  /** The answer must satisfy each in turn. */
  schemas: z.ZodType[];
  check: Checker;
  rounds?: Rounds;
  /** Set for the loop that the client's messages go to. After a stop of its reply, it gives those to go on from. */
  afterStop?(): Promise<unknown[]>;
  /** Its instance's journal was begun in format 1. */
  isFormat1: boolean;
  /** Given each message that the loop adds, and the conversation with it. */
  onMessage?(message: Message, conversation: readonly Message[]): void;
  onCompaction?(compaction: Compaction): void;
  /** Given what the model says on its way to an answer. */
  onRemark?(text: string): void;
  /**
   * Given what belongs in a thread, but for the task and the last answer: each request for tools before they run, each result as it
   * comes, the client's messages, and the text that those followed.
   */
  onToolMessage?(message: Message): void;
}
