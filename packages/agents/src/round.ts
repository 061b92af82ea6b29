import {
  AgentFailedError,
  digest,
  type Message,
  messageOf,
  type ToolCallPart,
  type ToolResultPart,
} from "@purser/core";
import { type Action, specsOf, type Takeover } from "./actions.js";
import { describeFailure, endsTheLoop } from "./failures.js";
import type { Loop } from "./loop-options.js";
import { spill, spillText } from "./spill.js";
import type { Move } from "./spinning.js";
import { isStop } from "./steering.js";

type Performed = Pick<ToolResultPart, "result" | "isError"> & { essence: unknown };

/** A failed child's message has its id in it, which differs each time. */
function essenceOf(error: unknown): unknown {
  return error instanceof AgentFailedError ? [error.stopReason, error.error.code, error.partial] : messageOf(error);
}

/** Performs one round's calls together. Each gets exactly one result, and a failure is a result too. */
export async function performAll(
  { ctx, actions, isFormat1, afterStop }: Pick<Loop, "ctx" | "actions" | "isFormat1" | "afterStop">,
  calls: ToolCallPart[],
  messages: readonly Message[],
  onResult: (result: ToolResultPart) => void,
): Promise<{ results: ToolResultPart[]; takeover?: Takeover; moves: Move[] }> {
  let takeover: Takeover | undefined;

  async function perform(action: Action | undefined, { id, name, args, problem }: ToolCallPart): Promise<Performed> {
    if (!action) {
      const names = specsOf(actions).map((spec) => spec.name);
      throw new Error(`There is no tool "${name}" that you may call. There are: ${names.join(", ") || "none"}.`);
    }
    if (problem) throw new Error(`The call was not made: ${problem}. Make it again, corrected.`);
    const { result = null, essence = result, takeover: chosen } = await action.perform(args, { id, messages });
    if (takeover && chosen) throw new Error("Only one handoff can be made.");
    takeover ??= chosen;
    return { result, essence };
  }

  async function answer(call: ToolCallPart): Promise<{ part: ToolResultPart; move: Move }> {
    const { id, name, args } = call;
    const action = actions.find(({ spec }) => spec.name === name);
    const { result, essence, ...flag } = await perform(action, call).catch((error): Performed => {
      // A loop that listens tells its model which calls a stop withdrew.
      if (endsTheLoop(error) || (isStop(error) && !afterStop)) throw error;
      return { result: describeFailure(error), isError: true, essence: essenceOf(error) };
    });
    const shown = action?.isPaged ? result : await (isFormat1 ? spillText : spill)(ctx, result);
    const part: ToolResultPart = { type: "tool_result", id, name, result: shown, ...flag };
    onResult(part);
    return { part, move: { name, hash: digest([name, args, essence]), polling: action?.polling } };
  }

  // Calls that are paid for get to finish, even if another has ended the loop.
  const answers = calls.map(answer);
  await Promise.allSettled(answers);
  const answered = await Promise.all(answers);
  return { results: answered.map(({ part }) => part), moves: answered.map(({ move }) => move), takeover };
}
